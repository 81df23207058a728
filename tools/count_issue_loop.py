"""Counts the SASS in the loops of a cubin that issue tcgen05.mma. It needs nvdisasm.

For each innermost such loop it prints the MMAs, the instructions of one pass in which no wait has
to retry, and the most of those between two MMAs of a k-block.
"""

import re
import subprocess
import sys
from itertools import pairwise

MMA = re.compile(r"\bUTC\w*MMA\b")


def disassemble(cubin):
    """For each kernel, its instructions and the index of the one that follows each label."""
    kernels = {}
    for line in subprocess.check_output(["nvdisasm", "-c", cubin], text=True).splitlines():
        if kernel := re.match(r"\.text\.(\w+):", line):
            instructions, labels = kernels[kernel[1]] = [], {}
        elif label := re.match(r"(\.L_\w+):", line):
            labels[label[1]] = len(instructions)
        elif instruction := re.match(r"\s+/\*[0-9a-f]+\*/\s+(.*);", line):
            instructions.append(instruction[1])
    return kernels


def issue_loops(instructions, labels):
    loops = []
    for end, text in enumerate(instructions):
        branch = re.search(r"\bBRA\b.*\((\.L_\w+)\)", text)
        body = instructions[labels[branch[1]] : end + 1] if branch else []
        # A wait retries out of line, after the kernel's exit, and branches back from there.
        if any(map(MMA.search, body)) and "EXIT" not in map(str.strip, body):
            loops.append((labels[branch[1]], end))
    for begin, end in loops:
        if not any(begin <= b and e <= end and (b, e) != (begin, end) for b, e in loops):
            yield instructions[begin : end + 1]


def summary(loop):
    mmas = [i for i, text in enumerate(loop) if MMA.search(text)]
    gaps = [loop[a + 1 : b] for a, b in pairwise(mmas)]
    within = [len(gap) for gap in gaps if not any("UTCBAR" in text for text in gap)]
    return (
        f"{len(mmas)} MMAs in {len(loop)} instructions, {len(loop) / len(mmas):.1f} for each; "
        f"at most {max(within, default=0)} between two of a k-block"
    )


for path in sys.argv[1:]:
    for name, code in disassemble(path).items():
        for each in issue_loops(*code):
            print(f"{path}, {name}: {summary(each)}")
