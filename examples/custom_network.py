"""A network of your own for object paths: a GRU over the past. It takes every scheme but `va`, which needs `posterior`.

python examples/custom_network.py
stochnet --plugin examples/custom_network.py train tracks --network gru --set glimpses=0
"""

from keras import layers, ops

import stochnet


class Gru(stochnet.Network, name="gru"):
    def __init__(self, config):
        super().__init__(config)
        self.gru = layers.GRU(config.width, unroll=True)
        self.hidden = layers.Dense(config.width, "relu")
        self.steps = layers.Dense(2 * config.horizon, dtype="float32")  # also under mixed precision

    def encode(self, inputs, training=False):
        return {"summary": self.gru(inputs["past"])}  # [B, history, (x, y, present)] to [B, width]

    def decode(self, context, latents):
        draws = latents.shape[1]
        summary = ops.repeat(ops.cast(context["summary"], "float32")[:, None], draws, axis=1)
        steps = self.steps(self.hidden(ops.concatenate([summary, latents], axis=-1)))
        return ops.cumsum(ops.reshape(steps, (-1, draws, self.settings.horizon, 1, 2)), axis=2)  # offsets


if __name__ == "__main__":
    run = stochnet.train("tracks", network=Gru, steps=300, settings={"glimpses": 0, "width": 64})
    print(stochnet.table(stochnet.evaluate(run, split="val")))
