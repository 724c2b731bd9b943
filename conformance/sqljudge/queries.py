"""Draws queries that have one right answer. A depth is how many more queries or joins may nest."""

import re
from dataclasses import dataclass, replace
from random import Random

from sqljudge.aggregates import OF_A_GROUP_KEY, Windows, aggregate
from sqljudge.case import Case
from sqljudge.scalars import KINDS, ROUNDED, Column, Relation, Scalars, Scope
from sqljudge.tables import QUERY_COLUMNS

TABLES = ["parted"] * 12 + ["masked"] * 12 + ["few"] * 6 + ["vacant"]
JOINS = ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "LEFT SEMI JOIN", "LEFT ANTI JOIN"]
SET_OPERATIONS = ["UNION", "UNION", "UNION ALL", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]


@dataclass(frozen=True)
class Query:
    sql: str
    columns: list[Column]  # by their aliases
    hidden: Scope = ()  # what ORDER BY may name besides
    ordered_by: tuple[int, ...] = ()


@dataclass(frozen=True)
class Request:
    depth: int
    kinds: list[str] | None = None
    outer: Scope = ()  # to be correlated with
    is_top: bool = False


def listed(columns: Scope) -> str:
    return ", ".join(column.sql for column in columns)


class Queries(Scalars):
    def __init__(self, rng: Random) -> None:
        super().__init__(rng)
        self.named: dict[str, Query] = {}

    def query(self, request: Request) -> Query:
        if request.depth > 0 and not request.outer and self.chance(0.12, "WITH"):
            return self.with_clause(request)
        is_set = request.depth > 0 and self.chance(0.15)
        body = self.set_operation(request) if is_set else self.select(request)
        return self.ordered(body, request.is_top) if self.chance(0.4 if request.is_top else 0.1) else body

    def with_clause(self, request: Request) -> Query:
        name, definition = self.name("w"), self.query(Request(request.depth - 1))
        self.named[name] = definition
        body = self.select(request)
        del self.named[name]
        return replace(body, sql=f"WITH {name} AS ({definition.sql}) {body.sql}")

    def set_operation(self, request: Request) -> Query:
        left = self.query(Request(request.depth - 1, request.kinds, request.outer))
        right = self.query(Request(request.depth - 1, [column.kind for column in left.columns]))
        return Query(f"({left.sql}) {self.feature(*SET_OPERATIONS)} ({right.sql})", left.columns)

    def ordered(self, body: Query, is_top: bool) -> Query:
        exact = [i for i, column in enumerate(body.columns) if column.kind != ROUNDED]
        if not exact:
            return body
        is_total = len(exact) == len(body.columns) and (not is_top or self.chance(0.7))
        positions = self.rng.sample(exact, len(exact) if is_total else self.rng.randint(1, len(exact)))
        keys = [str(i + 1) if self.chance(0.3) else body.columns[i].sql for i in positions]
        if is_total and body.hidden and self.chance(0.3, "ORDER BY what is not selected"):
            keys.insert(0, self.derived(self.column(body.hidden), body.hidden).sql)
        self.features.add("ORDER BY")
        sql = f"{body.sql} ORDER BY {', '.join(map(self.directed, keys))}"
        if is_total and self.chance(0.5 if is_top else 0.9, "LIMIT"):
            sql += f" LIMIT {self.rng.choice([0, 1, 2, 3, 3, 5, 5, 8, 100])}"
        if is_total and self.chance(0.2, "OFFSET"):
            sql += f" OFFSET {self.rng.choice([0, 1, 2, 4])}"
        return Query(sql, body.columns, ordered_by=tuple(positions))

    def select(self, request: Request) -> Query:
        rows = self.source(request.depth)
        tail = f"FROM {rows.sql}{self.where(rows.columns, request)}"
        if self.chance(0.35):
            return self.grouped(rows, tail, request)
        if request.is_top and "USING" in rows.sql and self.chance(0.4, "* with USING"):
            return Query(f"SELECT * {tail}", [])
        items = self.items(rows, request, 0.25)
        is_distinct = all(item.kind != ROUNDED for item in items) and self.chance(0.15, "DISTINCT")
        query = self.selection(items, tail, "DISTINCT " * is_distinct)
        return query if is_distinct else replace(query, hidden=rows.columns)

    def selection(self, items: Scope, tail: str, quantifier: str = "") -> Query:
        names = [Column(self.name("c"), item.kind) for item in items]
        aliased = ", ".join(f"{item.sql} AS {name.sql}" for item, name in zip(items, names, strict=True))
        return Query(f"SELECT {quantifier}{aliased} {tail}", names)

    def items(self, rows: Relation, request: Request, window_share: float) -> list[Column]:
        scope = rows.columns
        kinds = request.kinds or [self.column(scope).kind for _ in range(self.rng.randint(1, 3))]
        items = [Column(self.scalar(kind, scope, request.depth), kind) for kind in kinds]
        if self.chance(window_share):
            windows = Windows(self, rows)
            if request.kinds:
                return [*items[:-1], windows.function(kinds[-1])]
            items += [windows.function(self.result_kind(scope, request.is_top)) for _ in range(self.rng.randint(1, 2))]
        return items

    def result_kind(self, scope: Scope, may_round: bool) -> str:
        return ROUNDED if may_round and self.chance(0.25) else self.rng.choice(["int", *[self.column(scope).kind] * 2])

    def grouped(self, rows: Relation, tail: str, request: Request) -> Query:
        keys = [self.derived(key, rows.columns) for key in self.columns(rows.columns, 0, 3)]
        has_having = self.chance(0.3, "HAVING")
        may_round = request.is_top and not has_having
        kinds = request.kinds or [self.result_kind(rows.columns, may_round) for _ in range(self.rng.randint(1, 3))]
        results = [aggregate(self, kind, rows) for kind in kinds]
        style = self.grouping_style(keys, request)
        if style in ("ROLLUP", "CUBE", "GROUPING SETS"):
            results.append(Column(self.feature("grouping_id()", "grouping({})").format(keys[0].sql), "int"))
        elif keys and self.chance(0.15):
            results.append(Column(f"{self.feature(*OF_A_GROUP_KEY)}({keys[0].sql})", keys[0].kind))
        exact = [column for column in keys + results if column.kind != ROUNDED]
        if request.kinds:
            items = self.items(Relation("", exact, exact), replace(request, depth=0), 0)
        else:
            items = keys + results
            if style == "expressions" and self.chance(0.4, "expressions of groups"):
                items = results + self.items(Relation("", exact, keys), replace(request, depth=0), 0.5)
        query = self.selection(items, tail)
        sql = query.sql + self.group_by(style, keys, query.columns)
        if has_having:
            scope = query.columns if self.chance(0.3, "HAVING on an alias") else [*exact, aggregate(self, "int", rows)]
            sql += f" HAVING {self.predicate([c for c in scope if c.kind != ROUNDED], request.depth)}"
        return Query(sql, query.columns, exact if style == "expressions" else ())

    def grouping_style(self, keys: Scope, request: Request) -> str:
        if not keys:
            return self.feature("no groups")
        styles = ["expressions"] * 4 + ["ROLLUP", "CUBE", "GROUPING SETS"]
        return self.feature(*styles, *([] if request.kinds else ["ALL", "ordinals", "aliases"]))

    def group_by(self, style: str, keys: Scope, selected: Scope) -> str:
        if not keys:
            return ""
        subsets = [keys, *(self.rng.sample(keys, self.rng.randint(0, len(keys))) for _ in range(2))]
        spellings = {
            "expressions": listed(keys),
            "ALL": "ALL",
            "ordinals": ", ".join(str(i + 1) for i in range(len(keys))),
            "aliases": listed(selected[: len(keys)]),
            "ROLLUP": self.rng.choice([f"ROLLUP({listed(keys)})", f"{listed(keys)} WITH ROLLUP"]),
            "CUBE": f"CUBE({listed(keys)})",
            "GROUPING SETS": f"GROUPING SETS ({', '.join(f'({listed(subset)})' for subset in subsets)})",
        }
        return f" GROUP BY {spellings[style]}"

    def where(self, scope: Scope, request: Request) -> str:
        conditions = [self.link(scope, request.outer, "correlation")] if request.outer else []
        if self.chance(0.2 if request.outer else 0.5 if request.depth else 0.25):
            conditions.append(self.predicate(scope, request.depth))
        return f" WHERE {' AND '.join(conditions)}" if conditions else ""

    def predicate(self, scope: Scope, depth: int) -> str:
        if self.chance(0.2):
            both = f"({self.predicate(scope, depth)} {self.rng.choice(['AND', 'OR', 'OR'])} {self.predicate(scope, 0)})"
            return f"NOT {both}" if self.chance(0.15) else both
        if depth <= 0 or self.chance(0.4):
            return self.comparison(scope)
        test, outer = self.feature("EXISTS", "NOT EXISTS", "IN", "NOT IN"), self.correlation(scope)
        if "EXISTS" in test:
            return f"{test} ({self.query(Request(depth - 1, outer=outer)).sql})"
        left = self.columns(scope, 1, 2 if self.chance(0.3) else 1)
        if len(left) > 1:
            self.features.add(f"{test} of several columns")
        return f"({listed(left)}) {test} ({self.query(Request(depth - 1, [c.kind for c in left], outer)).sql})"

    def correlation(self, scope: Scope) -> Scope:
        return [column for column in scope if re.fullmatch(r"t\d+\.\w+", column.sql)] if self.chance(0.6) else ()

    def scalar(self, kind: str, scope: Scope, depth: int) -> str:
        if depth <= 0 or not self.chance(0.15):
            return self.value(kind, scope)
        if self.chance(0.25, "a condition as a value"):
            condition = self.predicate(scope, depth)
            return f"({condition})" if kind == "bool" else f"if({condition}, {self.plain(kind, scope)}, NULL)"
        rows = self.source(depth - 1)
        tail = f"FROM {rows.sql}{self.where(rows.columns, Request(depth - 1, outer=self.correlation(scope)))}"
        if self.chance(0.2, "scalar subquery with LIMIT"):
            return f"(SELECT {self.value(kind, rows.columns)} {tail} ORDER BY {self.directed('1')} LIMIT 1)"
        self.features.add("scalar subquery")
        return f"(SELECT {aggregate(self, kind, rows).sql} {tail})"

    def source(self, depth: int) -> Relation:
        rows = self.primary(depth)
        joins = self.rng.choice([0, 0, 0, 1, 1, 1, 2]) if depth > 0 else 0
        for _ in range(joins):
            rows = self.lateral(rows, depth) if self.chance(0.15) else self.join(rows, depth)
        return self.exploded(rows) if self.chance(0.08) else rows

    def primary(self, depth: int) -> Relation:
        if self.named and self.chance(0.7):
            name = self.rng.choice(list(self.named))
            return self.aliased(name, self.named[name].columns)
        if depth > 0 and self.chance(0.3, "subquery in FROM"):
            query = self.query(Request(depth - 1))
            return self.aliased(f"({query.sql})", query.columns)
        if self.chance(0.05, "VALUES"):
            columns = [Column(self.name("c"), kind) for kind in self.rng.sample(KINDS, 2)]
            rows = (f"({', '.join(self.literal(c.kind) for c in columns)})" for _ in range(self.rng.randint(1, 4)))
            values = self.aliased(f"(VALUES {', '.join(rows)})", columns)
            return replace(values, sql=f"{values.sql}({listed(columns)})")
        if self.chance(0.04):
            generator, name = self.feature("explode", "explode_outer"), self.name("c")
            sql = f"(SELECT k, {generator}(l) AS {name} FROM {self.rng.choice(TABLES)})"
            return self.aliased(sql, [Column("k", "int"), Column(name, "int")])
        columns = [Column(name, kind) for name, kind in ({"id": "int"} | QUERY_COLUMNS).items()]
        table = self.aliased(self.rng.choice(TABLES), columns)
        return replace(table, key=table.columns[:1])

    def aliased(self, sql: str, columns: Scope) -> Relation:
        alias = self.name("t")
        qualified = [Column(f"{alias}.{column.sql}", column.kind) for column in columns]
        return Relation(f"{sql} {alias}", qualified, qualified)

    def join(self, left: Relation, depth: int) -> Relation:
        right, kind = self.primary(depth - 1), self.feature(*JOINS, "CROSS JOIN")
        left_names, right_names = ([c.sql.partition(".")[2] for c in side.columns] for side in (left, right))
        shared = [name for name in right_names if left_names.count(name) == 1]
        if kind == "CROSS JOIN":
            condition = ""
        elif shared and self.chance(0.25, "USING"):
            condition = f" USING ({', '.join(dict.fromkeys(self.rng.choices(shared, k=self.rng.randint(1, 2))))})"
        else:
            condition = f" ON {self.link(left.columns, right.columns, 'join')}"
            if self.chance(0.1, "more in ON"):
                condition += f" AND {self.predicate(self.rng.choice([left, right]).columns, depth - 1)}"
        sql = f"{left.sql} {kind} {right.sql}{condition}"
        if "SEMI" in kind or "ANTI" in kind:
            return replace(left, sql=sql)
        return Relation(sql, left.columns + right.columns, left.key + right.key)

    def lateral(self, left: Relation, depth: int) -> Relation:
        query = self.query(Request(depth - 1, outer=left.columns))
        right, kind = self.aliased(f"({query.sql})", query.columns), self.feature("JOIN LATERAL", "LEFT JOIN LATERAL")
        return Relation(f"{left.sql} {kind} {right.sql}", left.columns + right.columns, left.key + right.key)

    def exploded(self, rows: Relation) -> Relation:
        view = self.feature(
            *(f"LATERAL VIEW {outer}{g}" for outer in ("", "OUTER ") for g in ("explode", "posexplode"))
        )
        names = [Column(self.name("c"), "int") for _ in range(2 if "pos" in view else 1)]
        made = self.aliased(f"{view}({self.value('ints', rows.columns)})", names)
        return Relation(f"{rows.sql} {made.sql} AS {listed(names)}", rows.columns + made.columns, rows.key + made.key)


def draw_query(seed: int) -> Case:
    draw = Queries(Random(seed))
    query = draw.query(Request(draw.rng.choice([0, 1, 1, 1, 1, 2, 2]), is_top=True))
    return Case(seed, query.sql, frozenset(draw.features), query.ordered_by)
