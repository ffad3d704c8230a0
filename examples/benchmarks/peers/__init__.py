"""stochnet's networks as a PyTorch user would write them. Each is built from the weights of ours.

They keep every saving that belongs to the network: it encodes once, and the skips' convolutions are shared by all
draws. They add cuDNN's tuning, channels last, autocast, `grid_sample`, a fused optimiser and CUDA graphs.
"""
