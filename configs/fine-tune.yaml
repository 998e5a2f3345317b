# A shipped model, adapted to corrected labels. For the eight phases, add train.init=skillcorner.
#   jaxphase train fine-tune --data DIR --out RUN
extends: tgan
train: {init: tgan, epochs: 8, learning_rate: 5.0e-4, batch: 2}
