"""LightGBM's text models, checked first: its loader follows every size and index in the file without a test."""

import re

import numpy as np

from tocsin.errors import TocsinError
from tocsin.learn.trees.booster import Booster, LightGBMError

_HEADER = ("version", "num_class", "num_tree_per_iteration", "label_index", "max_feature_idx", "objective")
_PER_SPLIT = ("split_feature", "split_gain", "threshold", "decision_type", "left_child", "right_child")
_PER_INNER_NODE = ("internal_value", "internal_weight", "internal_count")
_PER_LEAF = ("leaf_value", "leaf_weight", "leaf_count")
_OBJECTIVE = re.compile(r"binary sigmoid:[\d.]+|multiclass num_class:(\d+)")
_NUMBERS = re.compile(r"[-+\d.einf ]*")
_MOST_FEATURES = 5_000_000
# SHAP values need memory in the square of a tree's depth.
_MOST_LEAVES = 8192


def _expect(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _fields(block: str) -> dict[str, str]:
    pairs = [line.partition("=") for line in block.splitlines() if line.strip()]
    fields = {name: value for name, _, value in pairs}
    _expect(len(fields) == len(pairs), "two trees run into one another")
    return fields


def _checked_tree(fields: dict[str, str], width: int) -> str:
    leaves, categories = int(fields["num_leaves"]), int(fields["num_cat"])
    _expect(0 < leaves <= _MOST_LEAVES and categories >= 0, "a tree has an impossible size")
    _expect(fields.get("is_linear", "0") == "0", "linear trees are not supported")
    lengths = dict.fromkeys(_PER_SPLIT + _PER_INNER_NODE, leaves - 1) | dict.fromkeys(_PER_LEAF, leaves)
    if leaves == 1:
        lengths = {"leaf_value": 1, "leaf_count": 1}
    if categories:
        lengths |= {"cat_boundaries": categories + 1, "cat_threshold": int(fields["cat_boundaries"].split()[-1])}
    arrays = {name: np.array(fields[name].split(), np.float64) for name in lengths}
    _expect(all(len(arrays[n]) == lengths[n] and _NUMBERS.fullmatch(fields[n]) for n in lengths), "a tree is cut short")
    if leaves > 1:
        features, children = arrays["split_feature"], np.stack([arrays["left_child"], arrays["right_child"]])
        _expect(((features >= 0) & (features < width)).all(), "a tree splits on a column that does not exist")
        # Each node but the root is a child once, of an earlier node; leaves are numbered down from -1.
        each_once = np.array_equal(np.sort(children, axis=None), np.r_[-leaves:0, 1 : leaves - 1])
        _expect(each_once and ((children < 0) | (children > np.arange(leaves - 1))).all(), "a tree has a loop")
        sets = arrays["threshold"][arrays["decision_type"] % 2 == 1]
        _expect(((sets >= 0) & (sets < categories)).all(), "a split names categories that do not exist")
        _expect((np.diff(arrays.get("cat_boundaries", []), prepend=0) >= 0).all(), "categories are out of order")
    for name in arrays.keys() & {"split_feature", "decision_type", "left_child", "right_child", "cat_boundaries"}:
        _expect(re.fullmatch(r"[-\d ]*", fields[name]), "an index is not a whole number")
    lines = [f"{name}={' '.join(fields[name].split())}" for name in lengths]
    return "\n".join([f"num_leaves={leaves}", f"num_cat={categories}", *lines, "shrinkage=1"])


def _rebuilt(text: str) -> str:
    """The model again, from the checked fields alone."""
    _expect("\0" not in text, "part of it is overwritten with zeros")
    body, end, _ = text.partition("end of trees")
    first, *pieces = re.split(r"^Tree=(\d+)\s*$", body, flags=re.MULTILINE)
    numbers, blocks = list(map(int, pieces[::2])), pieces[1::2]
    _expect(end and blocks, "it is cut off")
    header = _fields(first)
    promised = len(header.get("tree_sizes", "").split()) or len(blocks)
    _expect(numbers == list(range(promised)), "trees are missing")
    width, classes = int(header["max_feature_idx"]) + 1, int(header["num_class"])
    objective = _OBJECTIVE.fullmatch(header["objective"])
    _expect(objective and int(objective[1] or 1) == classes and "average_output" not in header, "it is no classifier")
    _expect(0 < width <= _MOST_FEATURES and classes > 0, "it has an impossible size")
    _expect(int(header["num_tree_per_iteration"]) == classes and len(blocks) % classes == 0, "trees are missing")
    lines = ["tree", *(f"{name}={header[name]}" for name in _HEADER)]
    lines += ["feature_names=" + " ".join(f"c{i}" for i in range(width)), "feature_infos=" + " ".join(["none"] * width)]
    trees = [f"\nTree={number}\n{_checked_tree(_fields(block), width)}\n" for number, block in enumerate(blocks)]
    return "\n".join([*lines, *trees, "\nend of trees\n"])


def checked_booster(text: str) -> Booster:
    """For a binary or multiclass model."""
    try:
        return Booster(_rebuilt(text).encode())
    except (ValueError, LookupError, LightGBMError) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else error
        raise TocsinError(f"damaged LightGBM model: {fault}") from error
