"""Talk to a running service, and end the command with one clear line when that fails."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx

_CONNECT_SECONDS = 10


@contextmanager
def connect(url: str, key: str | None) -> Iterator[httpx.Client]:
    """A client whose every answer is a success."""
    try:
        with httpx.Client(
            base_url=url if "://" in url else f"http://{url}",
            headers={b"Authorization": f"Bearer {key.strip()}".encode()} if key else {},
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),  # A large file takes as long as it takes.
            event_hooks={"response": [_exit_if_refused]},
        ) as client:
            yield client
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        raise SystemExit(f"Cannot reach {url}: {error}. Start `treeserve serve`, or give its --url.") from None
    except httpx.TransportError as error:
        raise SystemExit(f"The connection to {url} broke: {error}") from None
    except json.JSONDecodeError:
        raise SystemExit(f"{url} does not answer as treeserve does. Check --url.") from None
    except BrokenPipeError:
        raise  # Typer ends quietly when the reader of a pipe, such as head, has had enough.
    except OSError as error:
        raise SystemExit(f"{error.filename}: {error.strerror}." if error.filename else str(error)) from None


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Without the options that were left out."""
    return {name: value for name, value in fields.items() if value is not None}


def printable(text: str) -> str:
    """A table's text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _exit_if_refused(response: httpx.Response) -> None:
    if response.is_success:
        return
    response.read()
    if response.status_code == httpx.codes.UNAUTHORIZED:
        raise SystemExit("The service needs a valid key. Give it with --key, or in TREESERVE_KEY.")
    if response.headers.get("content-type") == "application/problem+json":
        raise SystemExit(printable(response.json()["detail"]))
    raise SystemExit(f"{response.url} answered {response.status_code} {response.reason_phrase}. Check --url.")
