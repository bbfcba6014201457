"""A program from torch.export names these operators, so it loads only while they stay."""

from pathlib import Path

import torch

import graphrt.torch  # noqa: F401

SCHEMAS = Path(__file__).with_name("operator_schemas.txt").read_text().splitlines()


def test_every_operator_still_takes_its_old_calls():
    for old in map(torch._C.parse_schema, SCHEMAS):
        operator = getattr(torch.ops.graphrt, old.name.removeprefix("graphrt::"))
        assert operator.default._schema.is_backward_compatible_with(old), old


def test_every_operator_is_listed():
    names = {name for name in torch._C._dispatch_get_all_op_names() if name.startswith("graphrt::")}
    assert names == {schema.partition("(")[0] for schema in SCHEMAS}
