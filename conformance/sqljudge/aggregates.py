"""Draws aggregates and window functions that have one right answer."""

from sqljudge.scalars import ROUNDED, Column, Relation, Scalars, Scope

# {key} tells the rows apart, and ? is a place for DISTINCT.
OF_ANY_TYPE = ["min(?{T})", "max(?{T})", "min_by({T}, {key})", "max_by({T}, {key})"]
AGGREGATES = {
    "int": [
        *["count(*)", "count(?{any})", "sum(?{int})"] * 3,
        *["count(DISTINCT {any}, {any})", "count_if({bool})", "try_sum(?{int})", "approx_count_distinct({bool})"],
        *["bit_and({int})", "bit_or({int})", "bit_xor(?{int})", "size(collect_set({str}))"],
        *["percentile_approx({int}, 0.5)", "approx_percentile({int}, 0.25)"],
    ],
    "extreme": ["bit_xor({extreme})", "bit_and({extreme})"],
    "dec": ["sum(?{dec})", "sum(?{dec})", "try_sum({dec})", "CAST(avg(?{dec}) AS DECIMAL(15,2))"],
    "double": ["sum(?{double})", "median({int})", "percentile_disc(0.5) WITHIN GROUP (ORDER BY {int})"],
    "bool": ["bool_and({bool})", "bool_or({bool})", "every({bool})", "any({bool})", "some({bool})"],
    "str": ["listagg(?{same}, ',') WITHIN GROUP (ORDER BY {same})", "string_agg({same}) WITHIN GROUP (ORDER BY {key})"],
    "ints": ["sort_array(collect_list(?{int}))", "sort_array(collect_set({int}))", "sort_array(array_agg({int}))"],
    ROUNDED: [
        *[f"{name}(?{{{kind}}})" for name in ("avg", "mean", "try_avg") for kind in ("int", "dec", "double")],
        *[f"{name}(?{{int}})" for name in ("var_pop", "var_samp", "variance", "stddev_pop", "stddev_samp", "stddev")],
        *["std({dec})", "covar_pop({int}, {dec})", "covar_samp({int}, {int})", "corr({int}, {dec})", "median({dec})"],
        *["percentile({int}, 0.3)", "percentile_cont(0.75) WITHIN GROUP (ORDER BY {dec} DESC)"],
    ],
}
# These depend on the order of the rows, unless all of a group have the same value.
OF_A_GROUP_KEY = ["first", "last", "any_value", "first_value", "last_value", "mode"]
IN_WINDOWS = {
    "int": ["count(*)", "count({any})", "sum({int})", "sum({int})", "count_if({bool})", "bit_or({int})"],
    "dec": ["sum({dec})"],
    "double": ["sum({double})"],
    "bool": ["bool_and({bool})", "bool_or({bool})"],
    ROUNDED: ["avg({int})", "avg({dec})", "avg({double})", "stddev({int})", "var_pop({dec})"],
}
RANKS = {"int": ["rank()", "dense_rank()"], ROUNDED: ["percent_rank()", "cume_dist()"]}
NUMBERINGS = ["row_number()", "row_number()", "ntile(3)"]
OFFSETS = ["lag({T})", "lead({T})", "lag({T}, 2, {constant})", "lead({T}, 0)", "lead({T}, 2) IGNORE NULLS"]
PICKS = ["first_value({T})", "last_value({T})", "nth_value({T}, 2)"]
PICKS += [f"{pick} IGNORE NULLS" for pick in PICKS]


def filled(draw: Scalars, form: str, kind: str, rows: Relation) -> str:
    scope = rows.columns
    key = rows.key[0].sql if len(rows.key) == 1 else f"struct({', '.join(column.sql for column in rows.key)})"
    form = form.replace("?", "DISTINCT " if "?" in form and draw.chance(0.3, "DISTINCT in an aggregate") else "")
    form = form.replace("{key}", key).replace("{same}", draw.plain("str", scope))
    if "{constant}" in form:
        form = form.replace("{constant}", draw.literal(kind))
    while "{any}" in form:
        form = form.replace("{any}", draw.derived(draw.column(scope), scope).sql, 1)
    return draw.fill(form, kind, scope)


def aggregate(draw: Scalars, kind: str, rows: Relation) -> Column:
    form = draw.feature(*AGGREGATES.get(kind, []) * 2, *(OF_ANY_TYPE if kind != ROUNDED else []))
    sql = filled(draw, form, kind, rows)
    if not form.startswith(("CAST", "size", "sort_array")) and draw.chance(0.2, "FILTER"):
        sql += f" FILTER (WHERE {draw.comparison(rows.columns)})"
    return Column(sql, kind)


class Windows:
    """The windows of one SELECT. They share a total order, as two could number equal rows in different ways."""

    def __init__(self, draw: Scalars, rows: Relation) -> None:
        self.draw, self.rows = draw, rows
        keys = dict.fromkeys(draw.columns(rows.columns, 0, 1) + rows.key)
        self.total = self.partitioning() + self.ordering(list(keys))

    def partitioning(self) -> str:
        keys = self.draw.columns(self.rows.columns, 0, 2)
        return f"PARTITION BY {', '.join(key.sql for key in keys)} " if keys else ""

    def ordering(self, keys: Scope) -> str:
        return f"ORDER BY {', '.join(self.draw.directed(key.sql) for key in keys)}"

    def frame(self, unit: str, offsets: list[str]) -> str:
        rng = self.draw.rng
        bounds = [*(f"{n} PRECEDING" for n in reversed(offsets)), "CURRENT ROW", *(f"{n} FOLLOWING" for n in offsets)]
        first, last = sorted(rng.choices(range(len(bounds)), k=2))
        start = "UNBOUNDED PRECEDING" if self.draw.chance(0.3) else bounds[first]
        end = "UNBOUNDED FOLLOWING" if self.draw.chance(0.3) else bounds[last]
        self.draw.features.add(f"{unit} frame")
        return f" {unit} BETWEEN {start} AND {end}"

    def with_peers(self, framed: bool) -> str:
        draw = self.draw
        keys = draw.columns(self.rows.columns, 1, 2)
        window = self.partitioning() + self.ordering(keys)
        if not framed or draw.chance(0.3):
            return window
        has_distance = len(keys) == 1 and keys[0].kind in ("int", "dec", "double", "date")
        return window + self.frame("RANGE", ["1", "2"] if has_distance else [])

    def function(self, kind: str) -> Column:
        draw = self.draw
        folds = IN_WINDOWS.get(kind, []) + (["min({T})", "max({T})"] if kind != ROUNDED else [])
        families = [folds, folds, RANKS.get(kind), NUMBERINGS if kind == "int" else None]
        family = draw.rng.choice([forms for forms in families + [OFFSETS, PICKS] * (kind != ROUNDED) if forms])
        form = draw.rng.choice(family)
        draw.features.add(f"{form} OVER")
        if family is folds and draw.chance(0.6):
            window = self.partitioning().strip() if draw.chance(0.3) else self.with_peers(framed=True)
        elif family is folds or family is PICKS:
            window = self.total + (self.frame("ROWS", ["1", "3"]) if draw.chance(0.8) else "")
        else:
            window = self.with_peers(framed=False) if family is RANKS.get(kind) else self.total
        return Column(f"{filled(draw, form, kind, self.rows)} OVER ({window})", kind)
