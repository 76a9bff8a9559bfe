"""The NLI model is published as PyTorch weights only, so its graph for onnxruntime is built here."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

LAYER_COUNT = 6
HEAD_COUNT = 12
HIDDEN_SIZE = 768
FIRST_POSITION = 2  # RoBERTa's position ids start after its padding id
MAX_QUANTIZED_WEIGHT = 63  # seven bits: with eight, the sums overflow on processors without VNNI
INPUT_NAME = "embeddings"
CONTRIB_DOMAIN = "com.microsoft"  # onnxruntime's own operators


class OnnxClassifier:
    def __init__(self, weights_path: Path) -> None:
        import onnxruntime
        from safetensors import safe_open

        weights_file: Any = safe_open(weights_path, "np")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            _GraphBuilder(weights_path).build_model(), options, providers=["CPUExecutionProvider"]
        )
        # This matrix is half of the file, so its rows are read on demand.
        self._word_embeddings = weights_file.get_slice("roberta.embeddings.word_embeddings.weight")
        position_embeddings = _read_tensor(weights_path, "roberta.embeddings.position_embeddings.weight")
        type_embedding = _read_tensor(weights_path, "roberta.embeddings.token_type_embeddings.weight")
        self._position_embeddings = position_embeddings[FIRST_POSITION:] + type_embedding

    def compute_logits(self, token_ids: list[int]) -> NDArray[np.float32]:
        """Return the logits of contradiction, entailment and neutrality."""
        word_embeddings = np.concatenate([self._word_embeddings[token_id : token_id + 1] for token_id in token_ids])
        embeddings = word_embeddings + self._position_embeddings[: len(token_ids)]
        return np.ravel(self._session.run(None, {INPUT_NAME: embeddings[None]})[0])


class _GraphBuilder:
    """Each `_add_*` method takes the names of its input tensors, and returns the name of its output."""

    def __init__(self, weights_path: Path) -> None:
        self._weights_path = weights_path
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def build_model(self) -> bytes:
        """Serialize RoBERTa's encoder and classifier with int8 weights, from summed embeddings to three logits."""
        from onnx import TensorProto, helper

        hidden = self._add_layer_norm(INPUT_NAME, "roberta.embeddings")
        for layer_index in range(LAYER_COUNT):
            hidden = self._add_encoder_layer(hidden, f"roberta.encoder.layer.{layer_index}")
        first_token = self._add_node("Gather", hidden, self._add_constant(np.array(0)), axis=1)
        pooled = self._add_node("Tanh", self._add_dense(first_token, "classifier.dense"))
        logits = self._add_dense(pooled, "classifier.out_proj")

        input_info = helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, [1, "length", HIDDEN_SIZE])
        output_info = helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, 3])
        graph = helper.make_graph(self._nodes, "nli", [input_info], [output_info], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())

    def _add_encoder_layer(self, hidden: str, prefix: str) -> str:
        projections = [self._add_dense(hidden, f"{prefix}.attention.self.{name}") for name in ("query", "key", "value")]
        attention = self._add_node("MultiHeadAttention", *projections, domain=CONTRIB_DOMAIN, num_heads=HEAD_COUNT)
        hidden = self._add_residual(hidden, attention, f"{prefix}.attention.output")
        intermediate = self._add_dense(hidden, f"{prefix}.intermediate.dense")
        activation = self._add_node("Gelu", intermediate, domain=CONTRIB_DOMAIN)
        return self._add_residual(hidden, activation, f"{prefix}.output")

    def _add_residual(self, hidden: str, branch: str, prefix: str) -> str:
        total = self._add_node("Add", hidden, self._add_dense(branch, f"{prefix}.dense"))
        return self._add_layer_norm(total, prefix)

    def _add_dense(self, hidden: str, prefix: str) -> str:
        matrix = _read_tensor(self._weights_path, f"{prefix}.weight").T
        scales = np.abs(matrix).max(axis=0) / MAX_QUANTIZED_WEIGHT
        weight = self._add_constant(np.rint(matrix / scales).astype(np.int8))
        scale = self._add_constant(scales)
        zero_point = ""  # omitted
        bias = self._add_weight(f"{prefix}.bias")
        return self._add_node("DynamicQuantizeMatMul", hidden, weight, scale, zero_point, bias, domain=CONTRIB_DOMAIN)

    def _add_layer_norm(self, hidden: str, prefix: str) -> str:
        scale = self._add_weight(f"{prefix}.LayerNorm.weight")
        bias = self._add_weight(f"{prefix}.LayerNorm.bias")
        return self._add_node("LayerNormalization", hidden, scale, bias, epsilon=1e-5)

    def _add_weight(self, tensor_name: str) -> str:
        return self._add_constant(_read_tensor(self._weights_path, tensor_name))

    def _add_constant(self, value: NDArray[Any]) -> str:
        from onnx import numpy_helper

        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def _add_node(self, operator: str, *inputs: str, domain: str = "", **attributes: Any) -> str:
        from onnx import helper

        name = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name


def _read_tensor(weights_path: Path, name: str) -> NDArray[np.float32]:
    from safetensors import safe_open

    with safe_open(weights_path, "np") as file:  # reopened each time, so that mapped pages don't accumulate
        tensor: NDArray[np.float32] = file.get_tensor(name)
    return tensor
