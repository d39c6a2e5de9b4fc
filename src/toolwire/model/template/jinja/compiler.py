"""Jinja's compiler, in which a loop that may be resumed takes its items from the render's `Resumer`."""

from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame

from toolwire.model.template.jinja.loops import Reads

_MANY_PIECES = 2**16


class Compiler(CodeGenerator):
    def enter_frame(self, frame: Frame) -> None:
        """Output that is collected reaches the budget only in the end, so each pass of a loop looks at its length."""
        super().enter_frame(frame)
        if frame.loop_frame and frame.buffer:
            self.writeline(f"if len({frame.buffer}) > {_MANY_PIECES}: environment.check_output({frame.buffer})")

    def visit_For(self, node: nodes.For, frame: Frame) -> None:
        reads: Reads | None = getattr(node, "reads", None)
        if reads is None:
            return super().visit_For(node, frame)
        body = frame.inner()
        body.loop_frame = True
        loop = body.symbols.declare_parameter("loop")
        body.symbols.analyze_node(node, for_branch="body")

        self.buffer(body)  # The output is collected in a list, which a checkpoint can save and fill.
        self.writeline("for ", node)
        self.visit(node.target, body)
        self.write(f", {loop} in environment.loop_over(")
        self.visit(node.iter, frame)
        values = "".join(f"{_variable(name, frame)}, " for name in reads.names)
        self.write(f", {body.buffer!r}, {body.buffer}, context, {tuple(reads)!r}, lambda: ({values})):")

        self.indent()
        self.enter_frame(body)
        self.writeline("_loop_vars = {}")
        self.blockvisit(node.body, body)
        self.outdent()
        self.leave_frame(body)
        self.writeline(f"{frame.buffer}.extend({body.buffer})" if frame.buffer else f"yield from {body.buffer}")
        if self._assign_stack:  # What the body sets is not the enclosing `set` block's.
            self._assign_stack[-1].difference_update(body.symbols.stores)
        return None


def _variable(name: str, frame: Frame) -> str:
    """Python's expression for what the loop's body would find under this name."""
    return frame.symbols.find_ref(name) or f"context.resolve_or_missing({name!r})"
