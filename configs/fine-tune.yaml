# The shipped model that has the data's taxonomy, adapted to corrected labels. What was not corrected stays as it was.
#   jaxphase train fine-tune --data DIR --out RUN
extends: tgan
train: {init: auto, epochs: 10, learning_rate: 1.5e-3, batch: 2, weight_decay: 0, occlusion: 0}
temporal: {dropout: 0}
split: {validation: []}
