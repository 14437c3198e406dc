"""A bar is drawn for someone who watches, and for no one else."""

import io
import sys

import pytest

from metriclearn import Sketch
from metriclearn.core import reporting


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def sketch_onto(stream, monkeypatch):
    monkeypatch.setattr(reporting, "_BAR_DELAY", 0)
    monkeypatch.setattr(sys, "stderr", stream)
    return Sketch(8).update(iter([[[0.0], [1.0]]] * 3))


@pytest.mark.parametrize(("kind", "drawn"), [(Terminal, True), (Notebook, True), (io.StringIO, False)])
def test_who_gets_a_bar(kind, drawn, monkeypatch):
    stream = kind()
    sketch_onto(stream, monkeypatch)
    assert bool(stream.getvalue()) == drawn


def test_a_program_with_no_error_stream_runs(monkeypatch):
    assert sketch_onto(None, monkeypatch).count == 6
