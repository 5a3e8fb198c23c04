"""Read rules as a client would, from their JSON alone."""

from datetime import UTC, datetime


def holds(condition, record):
    """`record` has None for an unknown value, and a date as ISO text."""
    value, op, bound = record[condition["feature"]], condition["op"], condition["value"]
    if op in ("is_known", "is_unknown"):
        return (value is None) == (op == "is_unknown")
    if value is None:
        return condition["or_unknown"]
    if op == "in":
        return value in bound
    if isinstance(bound, str):
        value, bound = (datetime.fromisoformat(text).replace(tzinfo=UTC) for text in (value, bound))
    return value <= bound if op == "<=" else value > bound


def rules_that_hold(rules, record):
    return [rule for rule in rules if all(holds(condition, record) for condition in rule["conditions"])]


def records_of(schema, columns):
    """Coded columns as the records that they stand for."""
    return [
        {feature.name: _decode(feature, value) for feature, value in zip(schema.features, row, strict=True)}
        for row in columns.T.tolist()
    ]


def _decode(feature, value):
    if value != value:
        return None
    if feature.type == "date":
        return datetime.fromtimestamp(value, UTC).replace(tzinfo=None).isoformat()
    return feature.categories[int(value)] if feature.type == "category" else value
