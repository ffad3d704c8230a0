"""Train `mocap` on some subjects of the CMU takes, and score it on others.

    python examples/benchmarks/mocap.py cmu/ [RUN]

Takes whose subject is not known are left out, since they may show a test subject.
"""

import dataclasses
import sys

import stochnet

HELD_OUT = {"test": ("5", "7", "13", "16", "85", "127"), "val": ("2", "8", "9", "10", "14", "90")}

if __name__ == "__main__":
    splits = {subject: split for split, subjects in HELD_OUT.items() for subject in subjects}
    takes = stochnet.read(sys.argv[1], fps=30)
    clips = [dataclasses.replace(clip, split=splits.get(clip.group, "train")) for clip in takes if clip.group]
    run = stochnet.train("mocap", clips, *sys.argv[2:])
    print(stochnet.table(stochnet.evaluate(run, n=50)))
