# Li and Link's system. Each of its networks has the paper's focal loss and, unless they are given, its learning
# rate, batch, epochs and patience.
#   jaxphase train tgan-paper --data DIR --out RUN [paper.events=false]
model: tgan-paper
train: {row: 64, schedule: constant, weight_decay: 5.0e-4, clip: 1.0e+6, average: 0, mirror: false}
