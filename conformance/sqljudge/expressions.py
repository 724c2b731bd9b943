"""Draws expressions over the table of edge values, from the forms in forms.txt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from sqljudge.case import Case, Projection, statement_of
from sqljudge.tables import EDGE_ROWS, EDGE_TABLE, ORDINARY_ROWS
from sqljudge.values import DOMAINS

INTEGRAL, FLOATING = ["tiny", "short", "int", "long"], ["float", "double"]
# Any two of these have a common type that rounds neither. The wide ones do not.
DECIMAL = ["cents", "micros", "fraction", "huge"]
TIME = ["date", "ts", "ntz"]
CLASSES = {
    "integral": INTEGRAL,
    "floating": FLOATING,
    "dec": DECIMAL,
    "wide": ["whole", "fine"],
    "exact": INTEGRAL + DECIMAL,
    "num": INTEGRAL + FLOATING + DECIMAL,
    "time": TIME,
    "array": ["ints", "strs", "doubles"],
    "any": list(DOMAINS),
}
ORDERED = [*CLASSES["num"], *TIME, "bool", "str", "bin", "ints", "rec"]
WORDS = {
    "integer_type": "TINYINT;SMALLINT;INT;BIGINT",
    "decimal_type": "DECIMAL(5,2);DECIMAL(10,0);DECIMAL(18,6);DECIMAL(20,1);DECIMAL(38,18)",
    "variant_type": "INT;BIGINT;DOUBLE;STRING;BOOLEAN;DECIMAL(9,2);ARRAY<INT>",
    "places": "0;1;2;5;-1;-2",
    "needle": "'a';',';' ';'an';'';'é';'ab'",
    "like": r"'a%';'%a';'%an%';'_';'a_c';'%';'';'%a%b%';'__%';'\\%\\_';'É%';'a_b'",
    "regexp": r"'(a)';'(a|b)+';'^(.)';'([0-9]+)';'(\\w) ';'(,)';'(x*)';'(?i)(B)';'(a)?n';'([^a-z])'",
    "time_pattern": "'yyyy-MM-dd';'d/M/yy';'HH:mm:ss.SSS';'h a';'EEE MMM';'EEEE, MMMM d';'D Q';'y SSSSSS'",
    "zone": "'UTC';'Europe/Berlin';'America/Los_Angeles';'Asia/Kolkata';'Australia/Lord_Howe';'+05:45';'PST'",
    "unit": "YEAR;QUARTER;MONTH;WEEK;DAY;HOUR;MINUTE;SECOND;MILLISECOND",
    "path": "'$';'$.a';'$.b';'$.c';'$.c[1]';'$.d.a';'$.d.e';'$[0]';'$.missing'",
}
# Not every reader of Arrow takes an interval, and one VARIANT has many encodings.
SHOWN = {"ym": "CAST({} AS STRING)", "dt": "CAST({} AS STRING)", "variant": "to_json({})"}
NESTS, MAY_FAIL = "=", "!"
HOLE = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Form:
    result: str
    mark: str
    sql: str


def expansions(sql: str) -> Iterator[str]:
    if choices := re.search(r"\[\[(.*?)\]\]", sql):
        for choice in choices[1].split(";"):
            yield from expansions(sql[: choices.start()] + choice + sql[choices.end() :])
    else:
        yield sql.strip()


def read_forms() -> list[Form]:
    lines = Path(__file__).with_name("forms.txt").read_text().splitlines()
    rows = [line.split(" ", 2) for line in lines if line and not line.startswith("#")]
    return [Form(result, mark, sql) for result, mark, text in rows for sql in expansions(text)]


FORMS = read_forms()
ARGUMENTS = {
    kind: [f for f in FORMS if f.mark == NESTS and (f.result == kind or (f.result == "T" and kind in ORDERED))]
    for kind in [*DOMAINS, *SHOWN]
}


def operand(sql: str) -> str:
    """Adds parentheses, unless it is one call."""
    outline = sql
    while "(" in outline and (inner := re.sub(r"\([^()]*\)", "@", outline)) != outline:
        outline = inner
    return sql if re.fullmatch(r"\w+@", outline) else f"({sql})"


class Expressions:
    def __init__(self, rng: Random, constant_share: float) -> None:
        self.rng, self.constant_share = rng, constant_share
        self.features: set[str] = set()

    def fill(self, form: Form, depth: int, bound: str) -> str:
        self.features.add(form.sql)
        return HOLE.sub(lambda hole: self.of_type(bound if hole[1] == "T" else hole[1], depth - 1), form.sql)

    def of_type(self, kind: str, depth: int) -> str:
        rng = self.rng
        if kind in WORDS:
            return rng.choice(WORDS[kind].split(";"))
        kind = rng.choice(CLASSES.get(kind, [kind]))
        forms = ARGUMENTS[kind]
        if kind in SHOWN and depth <= 0:  # no column has such a type
            forms = [form for form in forms if not set(HOLE.findall(form.sql)) & set(SHOWN)]
        if kind in SHOWN or (forms and depth > 0 and rng.random() < 0.6):
            form = rng.choice(forms)
            return operand(self.fill(form, depth, kind if form.result == "T" else rng.choice(ORDERED)))
        if rng.random() >= self.constant_share:
            return f"{kind}{rng.randint(1, 2)}"
        domain = DOMAINS[kind]
        return domain.literal(rng.choice([*domain.ordinary * 2, *domain.edges, None]))


def draw_expression(seed: int) -> Case:
    rng = Random(seed)
    form, depth, source = rng.choice(FORMS), rng.choice([1, 1, 1, 2, 2, 3]), EDGE_TABLE
    # A constant that fails may be found before any row reaches it.
    is_guarded = form.mark == MAY_FAIL and rng.random() < 0.15
    drawn = Expressions(rng, 0 if is_guarded else rng.choice([0, 0.25, 0.25, 0.25, 0.5, 0.9]))
    sql = SHOWN.get(form.result, "{}").format(drawn.fill(form, depth, rng.choice(ORDERED)))
    if form.mark == MAY_FAIL:
        # One row that fails would hide the answers for all others.
        first = rng.randrange(ORDINARY_ROWS, EDGE_ROWS, 2)
        rows = rng.choice([f"id < {ORDINARY_ROWS}", f"id IN ({first}, {first + 1})", f"id IN ({first}, {first + 1})"])
        sql, source = (f"CASE WHEN {rows} THEN {sql} END", source) if is_guarded else (sql, f"{source} WHERE {rows}")
    projection = Projection(sql, source)
    return Case(seed, statement_of([projection]), frozenset(drawn.features), projection=projection)


def draw_filter(seed: int) -> Case:
    """A condition that reaches the scan, where it may skip files."""
    rng = Random(seed)
    drawn = Expressions(rng, 0.2)
    if rng.random() < 0.5:
        condition = drawn.of_type("bool", 2)
    else:
        kind = rng.choice(["int", "long", "double", "str", *TIME])
        constant = Expressions(rng, 1).of_type(kind, 0)
        condition = f"{drawn.of_type(kind, 1)} {rng.choice(['=', '<', '<=', '>', '>=', '!='])} {constant}"
    return Case(seed, f"SELECT id FROM {EDGE_TABLE} WHERE {condition}", frozenset(drawn.features | {"filter"}))
