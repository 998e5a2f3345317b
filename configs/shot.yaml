# The shipped shot model: small, with denser outcomes beside the shots, and a fixed number of epochs.
#   jaxphase train shot --data DIR --out RUN
model: shot
graph: {backbone: attention, layers: 1, width: 32, heads: 2, norm: layer}
temporal: {neck: gru, width: 32, dropout: 0.3, readout: max}
loss: {auxiliary: 4.0}
train: {row: 64, batch: 2, epochs: 24, weight_decay: 0.1, average: 0.99}
split: {validation: []}
