"""What to write here for a name from NumPy or PyTorch. habits.py puts these into its errors."""

import numpy as np


def _table(rows: dict[str, str]) -> dict[str, str]:
    """Each key lists names that share their advice, in which {} stands for the name."""
    return {
        name: text.replace("{}", name) for names, text in rows.items() for name in names.split()
    }


_IN_NUMPY = "Compute it in NumPy, on x.numpy(), or write a gl.Kernel."

# What is a function in one library is often a method in the other, so these serve for both.
_OPERATIONS = {
    "view reshape_as view_as": "Write x.reshape(shape).",
    "flatten ravel": "Write x.reshape(-1), or x.reshape(len(x), -1) to keep the first axis.",
    "unsqueeze expand_dims newaxis": "Index with None: x[None] or x[:, None].",
    "squeeze": "Index the axis away, as in x[:, 0], or use x.reshape(shape).",
    "permute moveaxis movedim": "Write x.transpose(2, 0, 1), with every axis in its new order.",
    "t mT": "Write x.T, or x.swapaxes(-2, -1) for a batch.",
    "expand expand_as broadcast_to repeat tile": "Ops broadcast, as in x + gl.zeros(shape).",
    "flip": "Write x[::-1], or x[:, ::-1].",
    "chunk array_split unbind": "Write gl.split(x, parts, axis).",
    "cat concat hstack vstack": "Write gl.concatenate(tensors, axis), or gl.stack.",
    "take index_select gather embedding": "Index with one list or tensor: x[indices].",
    "numel nelement": "Write x.size.",
    "copy": "Write x.clone().",
    "contiguous is_contiguous ascontiguousarray": "Every tensor is contiguous, so leave it out.",
    "dot mm bmm mv einsum": "Write a @ b, or gl.matmul(a, b).",
    "outer": "Write a[:, None] * b.",
    "clamp clamp_min clamp_max": "Write gl.clip(x, low, high).",
    "square": "Write x * x.",
    "power": "Write x ** y.",
    "negative subtract multiply divide reciprocal": "Use the operators - * and /.",
    "amax amin": "Write x.max(axis) or x.min(axis).",
    "argmin": "Write (-x).argmax(axis).",
    "var std": "The variance is ((x - x.mean()) ** 2).mean(), and gl.sqrt of it the deviation.",
    "norm": "Write gl.sqrt((x * x).sum()).",
    "any": "Write (x != 0).max(axis).",
    "all": "Write (x != 0).min(axis).",
    "isnan": "Write x != x.",
    "eq ne lt le gt ge": "Use the operators == != < <= > and >=.",
    "logical_and logical_or logical_not": "Combine masks with & | and ~.",
    "masked_fill masked_fill_": "Write gl.where(mask, value, x).",
    "allclose isclose array_equal": "NumPy takes tensors: np.{}(a, b).",
    "sort argsort topk cumsum prod round floor ceil sign nonzero unique median": _IN_NUMPY,
    "tril triu": "Multiply by a mask: x * gl.tensor(np.{}(np.ones(x.shape))).",
}

TENSOR = _table(
    {" ".join(name for name in dir(np.ndarray) if name[0] != "_"): _IN_NUMPY}
    | _OPERATIONS
    | {
        "abs cos exp log neg relu rsqrt sigmoid sin sqrt tanh": "Write gl.{}(x).",
        "add sub mul div pow maximum minimum matmul equal": "Write gl.{}(x, y).",
        "softmax log_softmax": "Write gl.{}(x, axis).",
        "clip": "Write gl.clip(x, low, high).",
        "split": "Write gl.split(x, parts, axis). As in NumPy, `parts` is how many.",
        "where": "Write gl.where(mask, x, y).",
        "dim ndimension": "Write x.ndim.",
        "itemsize element_size": "Write x.dtype.itemsize.",
        "float double": 'Write x.astype("float32").',
        "half bfloat16": 'Write x.astype("float16").',
        "int long": 'Write x.astype("int32").',
        "bool": "Write x != 0.",
        "type type_as": "Write x.astype(dtype).",
        "cpu": 'Write x.to("cpu"), or x.numpy(), which reads from any device.',
        "cuda": 'Write x.to("gpu").',
        "is_cuda": 'Write x.device == "gpu".',
        "data": "Read x.detach(), or change x in place inside `with gl.no_grad():`.",
        "zero_": "Write x.copy_(0). To forget a gradient, write w.grad = None.",
        "fill fill_": "Write x.copy_(value).",
        "normal_ uniform_": "Write x.copy_(gl.randn(x.shape)), or copy a NumPy array.",
        "add_ sub_ mul_ div_": "Use the operators += -= *= and /=.",
        "clamp_ clip_": "Write x.copy_(gl.clip(x, low, high)).",
        "requires_grad_": "Write x.requires_grad = True.",
        "grad_fn": "x.is_leaf says whether an op made it.",
        "retain_grad register_hook": "Only a tensor made with requires_grad=True has a .grad.",
        "values indices": "x.max(axis) gives the values alone, and x.argmax(axis) the indices.",
        "new_zeros new_ones new_empty": "Write gl.zeros(shape, x.dtype, x.device), and so on.",
        "stride strides": "Every tensor is contiguous and row-major, so x.shape says it all.",
    }
)

ASSIGNMENTS = {
    "shape": "Write x = x.reshape(shape).",
    "dtype": "Write x = x.astype(dtype).",
    "T": "It is a copy. To change x, write x += y.T or x.copy_(y.T).",
}

OPERATORS = {
    "//": ("floordiv rfloordiv", f'From 0 to 2**24, (x / y).astype("int32") is close. {_IN_NUMPY}'),
    "%": ("mod rmod divmod rdivmod", _IN_NUMPY),
    "^": ("xor rxor", f"For masks, write a != b. For bits: {_IN_NUMPY}"),
    "<< or >>": ("lshift rlshift rshift rrshift", "Write x * 2**n, or shift in a gl.Kernel."),
    "round()": ("round", "Write round(x.item(), digits), or x.numpy().round(digits)."),
    "unary +": ("pos", "Write x."),
}

PACKAGE = _table(
    _OPERATIONS
    | {
        "array asarray as_tensor from_numpy": "Write gl.tensor(data).",
        "eye identity linspace": "Write gl.tensor(np.{}(...)).",
        "rand randint randperm random": "Use gl.randn(shape), or gl.tensor of NumPy's numbers.",
        "ones_like full_like randn_like": "Pass x.shape to gl.ones, gl.full or gl.randn.",
        "manual_seed": "Write gl.seed(n).",
        "float16 float32 int32 uint32": 'Name a type in quotes: dtype="{}".',
        "float float64 double half bfloat16": 'The float types are "float32" and "float16".',
        "int int64 long": 'The integer types are "int32" and "uint32".',
        "bool": "Write dtype=bool.",
        "inf nan pi": "Write np.{}.",
        "reshape transpose swapaxes clone": "It is a method: x.{}(...).",
        "cuda": 'Tensors are on device="gpu" by default, and gl.sync() waits for it.',
        "optim": "The optimisers are gl.nn.SGD and gl.nn.AdamW.",
        "autograd": "See gl.Function, gl.backward and gl.gradcheck.",
        "inference_mode": "Write `with gl.no_grad():`.",
        "scaled_dot_product_attention": "Write gl.attention(q, k, v, causal).",
        "compile": "gl.capture(fn) replays a function's launches.",
    }
)

NN = _table(
    {
        "functional": "The functions are in gpulab itself: gl.relu, gl.cross_entropy and so on.",
        "ReLU GELU SiLU Sigmoid Tanh Softmax": "Call a function in forward, such as gl.relu(x).",
        "MaxPool2d AvgPool2d": "Call gl.max_pool2d or gl.avg_pool2d in forward.",
        "Flatten": "Write x.reshape(len(x), -1) in forward.",
        "CrossEntropyLoss": "Write gl.cross_entropy(logits, targets).",
        "MSELoss": "Write ((y - target) ** 2).mean().",
        "Dropout": "Multiply by a random mask, made with gl.tensor or gl.randn.",
        "Sequential ModuleList ModuleDict ParameterList": "Keep layers in a plain list or dict.",
        "MultiheadAttention": "Call gl.attention(q, k, v) between nn.Linear layers.",
        "Parameter": "Write gl.tensor(values, requires_grad=True).",
        "Adam": "Write nn.AdamW(params, weight_decay=0).",
        "init": "Write layer.weight.copy_(values) inside `with gl.no_grad():`.",
    }
)

MODULE = _table(
    {
        "train eval": "No layer here behaves differently in training. Use `with gl.no_grad():`.",
        "to cuda cpu": "Make its layers with device=, and load_state_dict from the old model.",
        "half float double": "Layers are float32. Cast a weight in forward with .astype().",
        "register_buffer register_parameter add_module": "Set an attribute: self.name = value.",
        "children modules named_modules apply": "Go through model.named_parameters().",
        "requires_grad_": "Set p.requires_grad for each p in model.parameters().",
    }
)

OPTIMIZER = {"param_groups": "Set optimizer.lr, and make an optimiser for each group."}

KEYWORDS = _table(
    {
        "dim": "Write axis= for dim=.",
        "keepdim": "Write keepdims= for keepdim=.",
        "size": "Give the shape first, as one tuple.",
        "fill_value": "Write value= for fill_value=.",
        "min a_min": "Write low= for {}=.",
        "max a_max": "Write high= for {}=.",
        "dim0 axis1": "Write x.swapaxes(a, b).",
        "is_causal": "Write causal= for is_causal=.",
        "enable_gqa": "Leave enable_gqa= out: k and v may always have fewer heads.",
        "attn_mask dropout_p": "There is causal= and length=. For {}=, write it with gl.softmax.",
        "order": "Every tensor is row-major.",
        "gradient": "Write upstream= for gradient=.",
        "create_graph": "There are no gradients of gradients.",
        "out": "Write out.copy_(result).",
        "dtype": "Use .astype(dtype).",
        "inplace non_blocking copy set_to_none": "Leave {}= out.",
    }
)
