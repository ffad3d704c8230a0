"""The Pose Knows: what the picture encoder adds to Pose-VAE.

    python examples/papers/pose_picture.py data/jhmdb.h5

The data is poses with their frames. Run it again to continue: finished runs and scores are kept.
"""

from experiment import compared, options_for, print_table, trained

# JHMDB's clips last at most 1.3 s, so the horizon is 0.6 s.
SMALL = {"network": "recurrent", "scheme": "va", "horizon": 3, "stride": 5, "lstm_width": 128, "batch_size": 32}
SMALL |= {"steps": 1500, "validations": 5}
SYSTEMS = {"poses-only": {"crops": 0}, "with-picture": {"crops": 1}}


def main() -> None:
    options = options_for(__doc__, "pose-picture", SYSTEMS).parse_args()
    shared = (SMALL if options.size == "small" else {}) | ({"steps": options.steps} if options.steps else {})
    systems = {name: trained("pose", name, shared | SYSTEMS[name], options) for name in options.only}
    print_table(compared(systems, options, n=20, draw="random"), ["min_ade", "min_fde", "ade", "energy"])


if __name__ == "__main__":
    main()
