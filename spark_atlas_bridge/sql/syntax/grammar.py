"""The shape of Spark's queries and writes, in just the detail that tells a keyword from a name.

Each rule describes the items within one pair of brackets. Where several readings fit, Spark takes
the earliest alternative and the longest repetition, so the order here follows its own.

    WORD, ','   that word or symbol; ORDER_BY is the two words
    name        any word or quoted name, which is then known to be a name
    word        any word, which keeps its meaning
    <rule>      parentheses, whose inside is read by that rule; [rule] is square brackets
    a? a* a+    as in a regular expression; a?? prefers to match nothing
"""

UNITS = "YEAR MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND NANOSECOND"
INTERVAL_UNITS = frozenset(unit + plural for unit in UNITS.split() for plural in ("", "S"))

# These are names everywhere but as the alias of a table.
NOT_TABLE_ALIASES = """
    ANTI CROSS EXCEPT FULL INNER INTERSECT JOIN LATERAL LEFT MINUS NATURAL ON RIGHT SEMI UNION USING
"""

_STATEMENTS = """
statement = ctes? (insert query | from (insert body)+ | update | delete | merge) | query
insert = INSERT (WITH SCHEMA EVOLUTION)? (INTO | OVERWRITE) (directory | TABLE? dotted option*)
directory = LOCAL? DIRECTORY string? (USING dotted (OPTIONS <any>)? | row_format? stored?)
stored = STORED AS (INPUTFORMAT string OUTPUTFORMAT string | word)
option = PARTITION <any> | BY NAME | WITH <any> | <names> | IF NOT EXISTS | AS name
    | REPLACE ((WHERE | ON) expression | USING <names>)
target = dotted (WITH <any>)? alias?
update = UPDATE target SET assignments where?
delete = DELETE FROM target where?
merge = MERGE (WITH SCHEMA EVOLUTION)? INTO target USING table ON expression match+
match = WHEN NOT? MATCHED (BY (SOURCE | TARGET))? (AND expression)? THEN action
action = DELETE | UPDATE SET ('*' | assignments) | INSERT ('*' | <any>? VALUES <expressions>)
assignments = dotted '=' expression (',' dotted '=' expression)*
"""

_QUERIES = """
query = ctes? term (organizer | combined | '|>' piped)*
ctes = WITH RECURSIVE? cte (',' cte)*
cte = name <names>? (MAX RECURSION LEVEL number)? AS? <query>
term = select (name_from? from)? clauses | from body* | TABLE dotted (WITH <any>)? | values
    | <query>
body = select clauses organizer*
combined = (UNION | INTERSECT | EXCEPT | MINUS) quantifier? term
quantifier = DISTINCT | ALL
select = (SELECT TRANSFORM <arguments> | (MAP | REDUCE) expressions) script
    | SELECT quantifier? items
script = row_format? (RECORDWRITER string)? USING string (AS (<any> | names | members))?
    row_format? (RECORDREADER string)?
row_format = ROW FORMAT (SERDE string (WITH SERDEPROPERTIES <any>)? | DELIMITED delimiter*)
delimiter = ((FIELDS | COLLECTION ITEMS | MAP KEYS | LINES) TERMINATED BY | ESCAPED BY
    | NULL DEFINED AS) string
items = item (',' item)*
item = expression (AS (name | <names>) | name_but_from | bare_names)? name_from??
clauses = lateral_view* where? group? (HAVING expression)? windows? (QUALIFY expression)?
where = WHERE expression
group = GROUP_BY keys (WITH (ROLLUP | CUBE) | GROUPING_SETS <keys>)? | GROUP_BY GROUPING_SETS <keys>
keys = key (',' key)*
key = (ROLLUP | CUBE | GROUPING_SETS) <keys> | expression
windows = WINDOW name AS over (',' name AS over)*
organizer = (ORDER_BY | SORT_BY) sorts | (CLUSTER_BY | DISTRIBUTE_BY) expressions | windows
    | LIMIT (ALL | expression (',' number)?) | OFFSET expression
sorts = sort (',' sort)*
sort = expression (ASC | DESC)? (NULLS (FIRST | LAST))?
piped = SELECT quantifier? items group? | EXTEND items | SET assignments | DROP dotted (',' dotted)*
    | AS name | where | step | sample | combined | organizer | lateral_view
    | AGGREGATE items? (GROUP_BY items)?

from = FROM relation (',' relation)* (lateral_view step*)*
relation = LATERAL? table step*
table = dotted travel? (WITH <any>)? sample? alias? | (<query> | <relation>) sample? alias? | values
    | (JSON_TABLE <document> | dotted <arguments>) (WITH ORDINALITY)? sample? alias?
values = VALUES expressions alias?
document = expression (',' anything*)?
travel = FOR? (VERSION | SYSTEM_VERSION | TIMESTAMP | SYSTEM_TIME) AS OF value
sample = TABLESAMPLE <size> (REPEATABLE <any>)?
alias = AS? table_alias <names>? | AS name <names>?
step = NATURAL? join_type? (JOIN | ASOF_JOIN) LATERAL? table criteria
    | PIVOT <pivot> (AS? table_alias)?
    | UNPIVOT ((INCLUDE | EXCLUDE) NULLS)? <unpivot> (AS? name)?
    | BIN BY <bins> alias?
join_type = INNER | CROSS | (LEFT | RIGHT | FULL) OUTER? | LEFT? (SEMI | ANTI)
criteria = (MATCH_CONDITION <expressions>)? (ON expression | USING <names>
    | (APPROX_NEAREST | EXACT_NEAREST) number? BY (DISTANCE | SIMILARITY) expression)?
pivot = items FOR (dotted | <expressions>) IN <fields>
unpivot = (name | <names>) FOR name IN <folded>
folded = (dotted | <columns>) (AS name | bare_name)? (',' folded)?
bins = RANGE dotted TO dotted BIN WIDTH expression (ALIGN TO expression)?
    DISTRIBUTE UNIFORM <expressions> (word AS name)*
lateral_view = LATERAL VIEW OUTER? dotted <arguments> name (AS? names)?
names = name (',' name)*
dotted = name ('.' name)*
"""

_EXPRESSIONS = f"""
expressions = expression (',' expression)*
expression = condition ((AND | OR) condition)*
condition = (not | (name | <names>) '->')* value (predicate (operator operand)*)*
not = NOT | '!'
predicate = IS not? (NULL | TRUE | FALSE | UNKNOWN | DISTINCT FROM value)
    | not? (BETWEEN value AND value | IN (<query> | <expressions>) | (RLIKE | REGEXP) value
        | (LIKE | ILIKE) ((ANY | SOME | ALL) <expressions> | value (ESCAPE string)?))
value = operand (operator operand)*
operator = sign | '*' | '=' | '<>' | '<' '<'? | '>'+ | symbol | DIV
operand = (sign | '~')* atom ('.' (name | star) | [value] | '::' type | COLLATE dotted
    | ':' (name | [value]))*
atom = CASE (when+ | expression when+) (ELSE expression)? END | EXISTS <query> | special
    | (name '.')? star | constant | <scalar_query> | dotted (<arguments> after_call)? | <fields>
    | INTERVAL name unit
when = WHEN expression THEN expression
star = '*' (EXCEPT <columns>)?
columns = dotted (',' dotted)*
fields = field (',' field)*
field = expression (AS name | bare_name)?
constant = NULL | TRUE | FALSE | parameter | '.'? number | string+ | INTERVAL interval
    | (DATE | TIME | TIMESTAMP | TIMESTAMP_LTZ | TIMESTAMP_NTZ) (string | parameter)+
parameter = '?' | ':' name
interval = (amount unit)+ | amount unit TO unit | <expressions> unit | string+
amount = sign? ('.'? number | string+ | parameter)
unit = {" | ".join(sorted(INTERVAL_UNITS))}

special = (CAST | TRY_CAST) <cast> | STRUCT <fields> | POSITION <position> | EXTRACT <extract>
    | TRIM <trim> | (SUBSTR | SUBSTRING | OVERLAY) <substring>
    | (TIMESTAMPADD | DATEADD | DATE_ADD | TIMESTAMPDIFF | DATEDIFF | DATE_DIFF | TIMEDIFF)
        <arguments>
cast = expression AS type
position = value IN value | arguments
extract = arguments | word FROM value
trim = arguments | (BOTH | LEADING | TRAILING)? value? FROM value
substring = arguments | value ((PLACING | FROM | FOR | ',') value)+
arguments = quantifier? argument (',' argument)* nulls? (ORDER_BY sorts)?
argument = (name '=>')? (TABLE (dotted | <query> | <relation>) spread | expression (AS name)?)
spread = (WITH SINGLE PARTITION | (PARTITION_BY | DISTRIBUTE_BY) expression)?
    ((ORDER_BY | SORT_BY) (<any> | sort))?
after_call = (WITHIN GROUP <window>)? (FILTER <where>)? nulls? (OVER over)?
nulls = (IGNORE | RESPECT) NULLS
over = name | <window>
window = name? ((CLUSTER_BY | PARTITION_BY | DISTRIBUTE_BY) expressions)?
    ((ORDER_BY | SORT_BY) sorts)? ((ROWS | RANGE) (bound | BETWEEN bound AND bound))?
bound = CURRENT ROW | (UNBOUNDED | expression) (PRECEDING | FOLLOWING)

type = (ARRAY | MAP) '<' type (',' type)* '>' | STRUCT ('<' members? '>' | '<>')
    | INTERVAL (period (TO period)?)?
    | word <any>? ((WITHOUT | WITH LOCAL?) TIME ZONE)? (COLLATE dotted)?
period = YEAR | MONTH | DAY | HOUR | MINUTE | SECOND
members = member (',' member)*
member = name ':'? type (NOT NULL)? (COMMENT string)?
"""

RULES = _STATEMENTS + _QUERIES + _EXPRESSIONS
