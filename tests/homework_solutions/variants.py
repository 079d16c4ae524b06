"""Every variant of a solution that differs from it in one small way."""

import ast
import copy

OPERATORS = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add, ast.Div],
    ast.Pow: [ast.Mult],
    ast.Mod: [ast.FloorDiv],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.Eq: [ast.NotEq, ast.GtE],
    ast.In: [ast.NotIn],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
PAIRS = "x y, dx dy, sx sy, width height, state next_state, q_net target_net, first last, "
PAIRS += "argmax argmin, amax amin, mean sum, done steps, reward action, update_every renew_every, "
PAIRS += "moves exploring_moves, warmup update_every, danger sees_food"
MIXED_UP = {a: b for pair in PAIRS.split(", ") for a, b in (pair.split(), pair.split()[::-1])}


def variants(definition):
    """A list of (what was changed, the text of the definition after it)."""
    found = []
    for number, node in enumerate(ast.walk(definition)):
        for new in _replacements(node):
            changed = copy.deepcopy(definition)
            _replace(changed, list(ast.walk(changed))[number], new)
            text = ast.unparse(changed)
            lines = set(text.splitlines()) - set(ast.unparse(definition).splitlines())
            found.append((min(lines, default=ast.unparse(new)).strip(), text))
    return found


def _replace(tree, old, new):
    class Replacer(ast.NodeTransformer):
        def visit(self, node):
            return new if node is old else self.generic_visit(node)

    Replacer().visit(tree)


def _replacements(node):
    def but(**fields):
        return type(node)(**dict(ast.iter_fields(node)) | fields)

    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(str(value)):
            yield ast.Constant("stall")
        case ast.Name(name, ast.Load()) if name in MIXED_UP:
            yield but(id=MIXED_UP[name])
        case ast.Attribute(_, name) if name in MIXED_UP:
            yield but(attr=MIXED_UP[name])
        case ast.Call(ast.Attribute(_, "no_grad")):
            yield ast.parse("torch.enable_grad()", mode="eval").body
        case ast.UnaryOp(_, operand) | ast.Call(ast.Attribute(operand), []):
            yield operand
        case ast.BinOp(left, op, right):
            yield from (left, right, *(but(op=other()) for other in OPERATORS[type(op)]))
        case ast.BoolOp(op, values):
            yield from (*values, *(but(op=other()) for other in OPERATORS[type(op)]))
        case ast.Compare(_, ops):
            for n, op in enumerate(ops):
                for other in OPERATORS[type(op)]:
                    yield but(ops=[*ops[:n], other(), *ops[n + 1 :]])
        case ast.AugAssign():
            yield but(op=ast.Sub())
        case ast.Expr() | ast.Break() | ast.If() | ast.Assign():
            yield ast.Pass()
