# SPDX-License-Identifier: MIT
"""Seeded ONNX graphs, made of the patterns that the passes look for, on hostile numbers."""

import numpy as np
import onnx

# Every value is [batch, 4, 4, 4], or broadcasts to that.
SIDE = 4
SHAPE = (2, SIDE, SIDE, SIDE)
OPSET = 25


class RandomGraph:
    """`inputs` are the values to run `model()` on, and `outputs` the names of its results."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.dtype = np.float16 if seed % 4 == 3 else np.float32
        self.is_dynamic = self.chance(2)
        self.inputs, self.constants, self.lines = {}, {}, []
        self.intermediates = []
        self.pieces = []
        self._names = 0
        self._depth = 0

        self.values = [self.input(self.hostile(SHAPE))]
        for _ in range(self.random.integers(1, 4)):
            self.values.append(self.piece(self.values[-1]))
        self.outputs = [self.values[-1]]
        # A value that is also an output must survive the fusion of its user.
        if self.chance(4):
            self.outputs = sorted({*self.outputs, self.pick(*self.intermediates)})

    def model(self, outputs):
        model = onnx.parser.parse_model(
            f'<ir_version: 10, opset_import: ["": {OPSET}]> main () => () {{ {self.text()} }}'
        )
        for name, value in self.inputs.items():
            shape = list(value.shape)
            if self.is_dynamic and value.shape == SHAPE:
                shape[0] = "batch"
            kind = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, shape))
        for name, value in self.constants.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
        return model

    def text(self):
        return "\n".join(self.lines)

    def chance(self, one_in):
        return self.random.integers(one_in) == 0

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def hostile(self, shape, one_in=2):
        """Normal values, among which a few may be special."""
        values = self.random.normal(size=shape).astype(self.dtype)
        if self.chance(one_in):
            extreme = 1e30 if self.dtype == np.float32 else 200
            for _ in range(self.random.integers(1, 3)):
                special = self.pick(np.nan, np.inf, -np.inf, 0, extreme, -extreme, 1 / extreme)
                values.flat[self.random.integers(values.size)] = special
        return values

    def name(self):
        self._names += 1
        return f"v{self._names}"

    def input(self, value):
        name = self.name()
        self.inputs[name] = np.asarray(value)
        return name

    def constant(self, value, dtype=None):
        name = self.name()
        self.constants[name] = np.asarray(value, dtype or self.dtype)
        return name

    def integers(self, *values):
        return self.constant(values, np.int64)

    def weights(self, *shape):
        values = self.random.normal(size=shape) / 2
        return self.constant(np.where(self.random.random(shape) < 0.2, 0, values))

    def parameter(self, *shapes):
        shape = self.pick(*(shapes or [(), (SIDE,), (SIDE, 1, 1), (SIDE, SIDE, SIDE)]))
        return self.constant(self.hostile(shape, one_in=4))

    def other(self):
        return self.pick(*self.values) if self.chance(2) else self.input(self.hostile(SHAPE, 3))

    def node(self, operator, *inputs):
        name = self.name()
        self.lines.append(f"{name} = {operator}({', '.join(inputs)})")
        if self._depth == 0:
            self.intermediates.append(name)
        return name

    def commuted(self, operator, a, b):
        return self.node(operator, *self.pick((a, b), (b, a)))

    def body(self, parameters, build):
        """A graph attribute. `build` adds its nodes and returns its outputs."""
        outer, self.lines = self.lines, []
        self._depth += 1
        outputs = [self.node("Identity", output) for output in build()]
        text = f"{self.name()} ({parameters}) => ({', '.join(outputs)}) {{ {self.text()} }}"
        self._depth -= 1
        self.lines = outer
        return text

    def piece(self, x):
        kinds = [self.product, self.activation, self.normalization, self.quantized]
        kinds += [self.spelled_attention, self.attention, self.arithmetic]
        if self._depth < 2:
            kinds += [self.branch, self.loop]
        kind = self.pick(*kinds)
        self.pieces.append(kind.__name__)
        return kind(x)

    def product(self, x):
        if self.chance(2):
            groups = self.pick(1, 2, 4)
            operands = [x, self.weights(SIDE, SIDE // groups, 3, 3)]
            operands += [self.weights(SIDE)] * int(self.chance(2))
            y = self.node(f"Conv<group={groups}, pads=[1, 1, 1, 1]>", *operands)
            columns = (SIDE, 1, 1)
        elif self.chance(2):
            y, columns = self.node("MatMul", x, self.weights(SIDE, SIDE)), (SIDE,)
        else:
            flat = self.node("Reshape", x, self.integers(-1, SIDE))
            gemm = f"Gemm<alpha={self.pick(1.0, 0.5)}, beta={self.pick(1.0, 2.0)}, transB=1>"
            y = self.node(gemm, flat, self.weights(SIDE, SIDE), self.parameter((SIDE,)))
            y, columns = self.node("Reshape", y, self.node("Shape", x)), (SIDE,)
        for _ in range(self.random.integers(4)):
            operand = self.other() if self.chance(4) else self.parameter((), columns)
            y = self.commuted(self.pick("Add", "Mul"), y, operand)
        return self.activation(y) if self.chance(2) else y

    def activation(self, x):
        match self.random.integers(4):
            case 0:
                return self.commuted("Mul", x, self.node("Sigmoid", x))
            case 1:
                curve = self.node("Erf", self.node("Div", x, self.constant(2**0.5)))
                gated = self.commuted("Mul", x, self.commuted("Add", curve, self.constant(1)))
                return self.commuted("Mul", gated, self.constant(0.5))
            case 2:
                return self.node("Clip", x, self.constant(-1), self.constant(6))
        return self.node(self.pick("Relu", "LeakyRelu", "Tanh", "Abs", "HardSwish"), x)

    def arithmetic(self, x):
        match self.random.integers(4):
            case 0:
                return self.node("Pow", x, self.constant(self.pick(2, 3)))
            case 1:
                return self.node(self.pick("Sum", "Mean"), x, self.other(), self.other())
            case 2:
                return self.node('Einsum<equation="bhij,bhjk->bhik">', x, self.other())
        return self.node(self.pick("Sub", "Mul", "Max"), x, self.other())

    def normalization(self, x):
        if self.chance(3):
            return self.node("LayerNormalization", x, self.weights(SIDE), self.weights(SIDE))
        axes = self.integers(self.pick(1, -1))
        if self.chance(2):
            x = self.node("Sub", x, self.node("ReduceMean", x, axes))
        spread = self.node("ReduceMean", self.node("Pow", x, self.constant(2)), axes)
        y = self.node("Div", x, self.node("Sqrt", self.commuted("Add", spread, self.constant(0.1))))
        return self.commuted("Mul", y, self.parameter())

    def quantized(self, x):
        """Scales are powers of two, so the sums are exact and many are ties."""

        def through_bytes(value, scale):
            zero_point = self.constant(self.pick(0, 3, 100, 127), self.pick(np.uint8, np.int8))
            step = self.constant(scale)
            quantized = self.node("QuantizeLinear", value, step, zero_point)
            return self.node("DequantizeLinear", quantized, step, zero_point)

        # The byte that a NaN becomes is not specified.
        y = through_bytes(self.node("Where", self.node("IsNaN", x), self.constant(0), x), 0.125)
        if self.chance(2):
            ordinary = self.input(self.random.normal(size=SHAPE).astype(self.dtype))
            y = self.node("Add", y, through_bytes(ordinary, self.pick(0.125, 0.25)))
        else:
            matrix = self.constant(self.random.integers(-3, 4, (SIDE, SIDE)), np.int8)
            y = self.node("MatMul", y, self.node("DequantizeLinear", matrix, self.constant(0.5)))
        return through_bytes(self.node("Relu", y) if self.chance(3) else y, 0.25)

    def visible(self):
        visible = self.random.random((SIDE, SIDE)) < 0.7
        visible[self.random.integers(SIDE)] &= self.chance(2)
        return visible

    def additive_mask(self):
        return self.input(np.where(self.visible(), 0, -np.inf).astype(self.dtype))

    def spelled_attention(self, x):
        key = self.node("Transpose<perm=[0, 1, 3, 2]>", self.other())
        query = self.commuted("Mul", x, self.constant(0.5)) if self.chance(2) else x
        scores = self.node("Div", self.node("MatMul", query, key), self.constant(2))
        for _ in range(self.random.integers(3)):
            filler = self.constant(self.pick(-np.inf, -1e4))
            if self.chance(3):
                scores = self.commuted("Add", scores, self.additive_mask())
            elif self.chance(2):
                scores = self.node("Where", self.input(self.visible()), scores, filler)
            else:
                scores = self.node("Where", self.input(~self.visible()), filler, scores)
        shares = self.node("Softmax", scores)
        if self.chance(2):
            shares = self.node("Where", self.node("IsNaN", shares), self.constant(0), shares)
        return self.node("MatMul", shares, self.other())

    def attention(self, x):
        options = [f"is_causal={self.pick(0, 1)}", f"left_window_size={self.pick(-1, -1, 0, 2)}"]
        options += ["softcap=3.0"] * int(self.chance(4))
        operands = [x, self.other(), self.other()]
        if self.chance(2):
            operands.append(self.input(self.visible()) if self.chance(2) else self.additive_mask())
        return self.node(f"Attention<{', '.join(options)}>", *operands)

    def branch(self, x):
        """The branch that is not taken indexes past the end of a constant."""
        taken = self.chance(2)

        def faulty():
            table = self.constant(np.arange(100))
            return [self.node("Add", x, self.node("Gather", table, self.integers(100)))]

        bodies = [self.body("", lambda: [self.piece(x)]), self.body("", faulty)]
        first, second = bodies if taken else reversed(bodies)
        return self.node(f"If<then_branch={first}, else_branch={second}>", self.input(taken))

    def loop(self, x):
        count, goes_on, carried = self.name(), self.name(), self.name()
        kind = "float" if self.dtype == np.float32 else "float16"
        parameters = f"int64 {count}, bool {goes_on}, {kind}[?, 4, 4, 4] {carried}"
        body = self.body(parameters, lambda: [goes_on, self.piece(carried)])
        return self.node(f"Loop<body={body}>", self.input(np.int64(self.pick(0, 1, 2))), '""', x)
