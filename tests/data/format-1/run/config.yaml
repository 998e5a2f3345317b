name: tgan
model: tgan
graph:
  width: 4
  heads: 2
  backbone: attention
  layers: 1
  norm: none
  plus: false
  join_layers: false
  dropout: 0.0
  edge_dropout: 0.0
  edges: bipartite
  neighbours: 5
  form: dense
  decay_metres: 10.0
  alpha: 0.5
  theta: 1.0
temporal:
  width: 8
  heads: 2
  layers: 1
  convolutions: 1
  dropout: 0.1
  neck: gru
  readout: mean
paper:
  events: true
  graph: true
  transformer: true
  width: 128
  dropout: 0.1
  epoch_share: 1.0
loss:
  balance: 0.5
  smoothness: 0.15
  boundary: 1.0
  discount: 1.0
  per_chain: false
  auxiliary: 0.0
  penalty: 0.1
  ridge: 300.0
train:
  epochs: 60
  patience: 100
  batch: 2
  row: 32
  learning_rate: 0.01
  schedule: one_cycle
  weight_decay: 0.05
  clip: 1.0
  average: 0.995
  mirror: true
  occlusion: 0.3
  members: 1
  precision: float32
  seed: 0
  init: null
  checkpoint_seconds: 30.0
  tensorboard: false
decode:
  switch_cost: 0.0
  boundary: 0.3
split:
  train:
  - synthetic-0
  validation: []
  test: []
