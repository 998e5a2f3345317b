# What SoccerAI's published settings share: a GRU over the readout, and the discounted loss normalised per chain.
model: shot
graph: {backbone: gcn, norm: layer, dropout: 0.1}
temporal: {neck: gru, readout: mean, width: 64, dropout: 0.2}
loss: {discount: 0.1, per_chain: true}
train: {row: 64, batch: 4, epochs: 20, patience: 5, learning_rate: 1.0e-3, weight_decay: 0.01, average: 0}
