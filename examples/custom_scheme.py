"""A scheme of your own: relaxed winner-takes-all, in which the losing draws get a little of the gradient too.

python examples/custom_scheme.py
stochnet --plugin examples/custom_scheme.py train tracks --scheme relaxed --set epsilon=0.1
"""

from keras import ops

import stochnet


class Relaxed(stochnet.Scheme, name="relaxed"):
    class Settings(stochnet.Settings):
        epsilon: float = stochnet.setting(0.05, "The share of the loss that is the mean error", ge=0, le=1)

    def loss(self, network, context, batch, config):
        latents = network.prior(context).draw(batch.noise)  # [B, K, d]
        errors = batch.error(network.decode(context, latents))  # [B, K]
        best, mean = ops.min(errors, axis=1), ops.mean(errors, axis=1)
        return {"loss": (1 - config.epsilon) * best + config.epsilon * mean, "best": best}


if __name__ == "__main__":
    small = {"steps": 300, "glimpses": 0, "width": 64}  # on built-in simulated crossings
    runs = [stochnet.train("tracks", scheme=scheme, settings=small) for scheme in (Relaxed(epsilon=0.02), "mcbest")]
    print(stochnet.table(stochnet.evaluate(runs, split="val")))
