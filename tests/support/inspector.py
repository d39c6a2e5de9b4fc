"""A gateway with --inspect, asked as its page asks."""

from tests.support.gateway import eventually, gateway_for
from toolwire.gateway.settings import InspectOptions


def inspected(*arguments, **settings):
    return gateway_for(*arguments, **{"inspect": InspectOptions(), **settings})


def listings(gateway, headers=None):
    """By id."""
    listed = gateway.send("GET", "/inspect/data/requests", headers=headers).json()
    return {row["summary"]["id"]: row for row in listed["changed"]}


def ended(gateway, id, headers=None):
    """A request's row. It ends a moment after its client has the last byte."""
    return eventually(lambda: (row := listings(gateway, headers).get(id)) and not row["running"] and row)


def view(gateway, id, name):
    ended(gateway, id)
    return gateway.send("GET", f"/inspect/data/requests/{id}/{name}")


def spelled(pieces):
    """The text, with each mark in its place as ‹label›."""
    return "".join(f"‹{piece['label']}›" if "label" in piece else piece["text"] for piece in pieces)


def texts_of(kind, pieces):
    return [piece["text"] for piece in pieces if piece["kind"] == kind and "text" in piece]
