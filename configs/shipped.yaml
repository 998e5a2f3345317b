# The shipped phase models: the default model on every match of the data set, for a fixed number of epochs.
extends: tgan
split: {validation: [], test: []}
