f
x
m
ts
-m
~i
i & l
i | 8
i ^ 3
2147483647 + i
-2147483648 DIV -1
127Y + 1Y
abs(-2147483648)
1e7
1e-3
-0.0D
1.0E-4F
0.00000001
m / 3 * m * m * m * m
round(m, 1)
round(x)
round(i, -1)
round(m, -2)
round(f, 1)
bround(x)
bround(m, 1)
bround(i, -1)
floor(m)
ceil(m)
floor(x)
ceil(f)
abs(m)
sign(i)
mod(l, i)
sqrt(i)
ln(i)
log(2, 8)
log10(1000)
log2(0)
pow(i, 2)
exp(0)
cbrt(27)
pi()
asin(2)
isnan(x)
double('NaN') > x
least(x, double('NaN'))
nullif(i, 2)
nvl2(s, i, m)
ifnull(s, 'z')
i IN (2, NULL)
i NOT IN (2, 3.5)
i BETWEEN -7 AND '2'
i = '2'
i = '2.0'
x = '-2.5'
b = 'true'
b = 1
d = ts
d < '2000-01-01'
ts > '2000-01-31'
b AND NULL
b OR NULL
b IS NOT TRUE
s IS DISTINCT FROM ''
coalesce(i, '5')
CASE i WHEN 2 THEN m WHEN -7 THEN l END
CASE WHEN i = 2 THEN 0 ELSE 1 / (i - 2) END
s || i
concat(s, d, b)
concat_ws('-', s, i, NULL)
concat_ws(',', array(s, 'x'))
substring(s, 0, 2)
substring(s, -2)
substring(s, -9, 6)
substr(s, 2, -1)
left(s, i)
right(s, 2)
upper(s)
lower(s)
initcap(s)
reverse(s)
trim(s)
ltrim(s)
rtrim(' a ')
lpad(s, 7, 'xy')
rpad(s, 2)
lpad(s, 7, '')
lpad(s, -1)
repeat(s, 2)
repeat(s, -1)
replace(s, '', 'x')
replace(s, 'b')
split_part(s, ',', -1)
split_part(s, ',', 0)
split_part(s, '', 1)
length(s)
length(m)
octet_length(s)
instr(s, '本')
instr(s, '')
locate('b', s, 0)
locate('', s, 3)
locate('c', s, NULL)
startswith(s, '')
endswith(s, 'c')
contains(s, ',')
s LIKE '_日%'
s ILIKE '%aB%'
'a%' LIKE 'a!%' ESCAPE '!'
'a' LIKE r'\a'
s RLIKE '^.[A-Z]'
regexp_extract(s, '([a-z]) (c)', 2)
regexp_extract(s, 'b')
regexp_replace(s, '(b)', '[$1]')
regexp_replace('abc', 'b*', '-')
size(split(s, ','))
size(split(s, ''))
split(s, ' ')[0]
md5(s)
sha1(s)
sha2(s, 224)
sha2(s, 1)
'a\tb\u00e9\%'
length(X'01FF')
year(d)
quarter(ts)
dayofweek(d)
weekday(d)
dayofyear(d)
weekofyear(d)
weekofyear(ts)
hour(ts)
second(ts)
EXTRACT(SECOND FROM ts)
EXTRACT(DOW FROM d)
date_part('week', d)
d + i
d - 1
d + l
d + INTERVAL 1 YEAR
d + INTERVAL 1 DAY
d + INTERVAL 25 HOURS
ts + INTERVAL 1 MONTH
ts - INTERVAL '2 days 3 hours'
date_add(d, i)
date_sub(ts, 1)
add_months(d, 12)
datediff(d, ts)
last_day(d)
make_date(2023, 2, 29)
make_date(2024, 2, 29)
date_trunc('week', ts)
date_trunc('millisecond', ts)
date_trunc('quarter', d)
date_trunc('nothing', ts)
trunc(d, 'MM')
trunc(d, 'day')
date_format(ts, 'yyyy-MM-dd HH:mm:ss.SSS')
date_format(ts, 'yy M d D Q E a h')
date_format(d, 'EEEE MMMM MMM')
date_format(ts, 'XXX Z')
to_date('03/02/2024', 'dd/MM/yyyy')
to_date('2024-02-30')
to_date('2024-2-3', 'yyyy-MM-dd')
to_timestamp('2024-02-03 04', 'yyyy-MM-dd HH')
to_timestamp_ntz('2024-02-03 04:05:06')
unix_timestamp(ts)
unix_timestamp(d)
from_unixtime(l)
unix_seconds(ts)
unix_millis(ts)
unix_micros(ts)
timestamp_seconds(m)
timestamp_seconds(i)
timestamp_millis(l)
timestamp_micros(l)
bigint(ts)
double(ts)
date(ts)
timestamp(d)
CAST(ts AS TIMESTAMP_NTZ)
int(d)
array(i, m)[1]
array(i)[1]
element_at(array(i, l), -1)
element_at(array(i), 0)
map('k', i)['z']
element_at(map('k', i), 'k')
map('k', 1, 'k', 2)['k']
named_struct('a', i, 'b', s).b
struct(i, s) = struct(i, s)
array(i) < array(3)
array_contains(array(i, NULL), 2)
cardinality(array())
array(i, NULL)
named_struct('a', i, 'b', s)
map('k', m)
concat_ws(',', array('a', NULL, 'b'), 'c')
array(locate('', 'abc', 3), locate('', 'abc', 0), locate('c', 'abc', NULL))
regexp_replace('abc', 'b*', '-')
regexp_replace('aéb', '(é)|(^)', '[$1]')
regexp_replace('ab', '(.*)', '[$1]')
split('', '')
split('ab', '')
split('abc', 'b*')
split(',a', ',')
