# The default shot model: six networks, averaged. Its settings were chosen on the World Cup's group stage.
# docs/results.md has its time and scores. For fewer than about twenty matches, use shot-small.
#   jaxphase train shot --data DIR --out RUN
model: shot
inputs: {geometry: true, hiding: 0.25}
graph: {backbone: attention, layers: 2, width: 48, heads: 2, norm: layer}
temporal: {neck: gru, width: 96, dropout: 0.2, readout: attention}
loss: {auxiliary: 1.5}
train: {row: 64, batch: 8, epochs: 14, members: 6, weight_decay: 0.1, average: 0.995}
split: {validation: []}
