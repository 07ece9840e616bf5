"""CPU time to compile Linalg graphs of 750, 1,500 and 3,000 ops. It should grow in proportion, and stay under 10 s."""

import time

from ptogen.compiler import compile_text
from ptogen.options import Options

T = "tensor<64x64xf32>"


def chain(at):
    return (f"arith.addf %v{at}, %w", f"arith.mulf %v{at}, %v{max(0, at - 4)}", f"math.exp %v{at}")[at % 3] + f" : {T}"


def transposes(at):
    return chain(at) if at % 2 else f"linalg.transpose ins(%v{at} : {T}) outs(%zeros : {T}) permutation = [1, 0]"


def layers(at):
    """In each ten ops a product, a softmax, and a sum that joins the stream of residuals."""
    return {
        0: f"linalg.matmul ins(%v{at}, %w : {T}, {T}) outs(%zeros : {T}) -> {T}",
        5: f"linalg.softmax dimension(1) ins(%v{at} : {T}) outs(%zeros : {T}) -> {T}",
        9: f"arith.addf %v{at}, %v{at - 9} : {T}",
    }.get(at % 10, f"arith.mulf %v{at}, %w : {T}" if at % 2 else f"math.exp %v{at} : {T}")


def seconds(op, count):
    body = "".join(f"%v{at + 1} = {op(at)}\n" for at in range(count))
    head = f"func.func @f(%v0: {T}, %w: {T}) -> {T} {{\n%zeros = arith.constant dense<0.0> : {T}\n"
    start = time.process_time()
    compile_text(f"{head}{body}return %v{count} : {T} }}", "graph.mlir", Options())
    return time.process_time() - start


def main():
    seconds(layers, 10)  # imports
    for op in chain, transposes, layers:
        print(
            f"{op.__name__:12}", *(f"{count} ops: {seconds(op, count):4.1f} s" for count in (750, 1500, 3000)), sep="  "
        )


if __name__ == "__main__":
    main()
