"""A LightGBM classifier as ONNX nodes."""

from collections import defaultdict
from typing import Any

import numpy as np
from onnx import NodeProto, helper

from ripplecast_models.runtime import FEATURES, TREES_DOMAIN


def tree_nodes(dump: dict[str, Any], output: str) -> list[NodeProto]:
    """From `Booster.dump_model()`, for numeric features that are never missing."""
    columns: defaultdict[str, list[Any]] = defaultdict(list)

    def add(**row: object) -> None:
        for name, value in row.items():
            columns[name].append(value)

    for tree, info in enumerate(dump["tree_info"]):
        queue = [info["tree_structure"]]
        for number, node in enumerate(queue):
            add(nodes_treeids=tree, nodes_nodeids=number)
            if "leaf_value" in node:
                add(nodes_modes="LEAF", nodes_featureids=0, nodes_values=0.0)
                add(nodes_truenodeids=0, nodes_falsenodeids=0)
                add(target_treeids=tree, target_nodeids=number)
                add(target_ids=0, target_weights=float(node["leaf_value"]))
            else:
                add(nodes_modes="BRANCH_LEQ", nodes_featureids=node["split_feature"])
                add(nodes_values=_round_down(node["threshold"]))
                add(nodes_truenodeids=len(queue), nodes_falsenodeids=len(queue) + 1)
                queue += [node["left_child"], node["right_child"]]

    trees: dict[str, Any] = {"n_targets": 1, **columns}
    return [
        helper.make_node("TreeEnsembleRegressor", [FEATURES], ["column"], domain=TREES_DOMAIN, **trees),
        helper.make_node("Constant", [], ["last_axis"], value_ints=[1]),
        helper.make_node("Squeeze", ["column", "last_axis"], ["log_odds"]),
        helper.make_node("Sigmoid", ["log_odds"], [output]),
    ]


def _round_down(threshold: float) -> float:
    """LightGBM splits at a float64. The nearest float32 may be above it, and send its own value left."""
    nearest = np.float32(threshold)
    return float(np.nextafter(nearest, np.float32(-np.inf)) if float(nearest) > threshold else nearest)
