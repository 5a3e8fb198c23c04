"""Check that an answer is an RFC 9457 problem."""

import json

import pytest


def problem(response, status):
    """Its `detail`."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = json.loads(response.text, parse_constant=pytest.fail)
    assert body.keys() >= {"type", "title", "status", "detail", "errors"}
    assert body["status"] == status
    return body["detail"]
