model: tgan
