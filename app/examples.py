"""The small table on which the examples in /docs run."""

_COLUMNS = ["plan", "months", "support_calls", "churned"]
_ROWS = [
    ["basic", 2, 4, "yes"],
    ["basic", 3, 5, "yes"],
    ["basic", 5, 1, "yes"],
    ["basic", 26, 0, "no"],
    ["basic", 31, 6, "yes"],
    ["plus", 4, 3, "yes"],
    ["plus", 14, 1, "no"],
    ["plus", 22, None, "no"],
    ["plus", 40, 2, "no"],
    ["premium", 9, 0, "no"],
    ["premium", 18, 1, "no"],
    ["premium", 52, 2, "no"],
]

CUSTOMERS = {"columns": _COLUMNS, "rows": _ROWS}
CUSTOMER = {"plan": "basic", "months": 4, "support_calls": 3}
