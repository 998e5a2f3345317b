# Shots: logistic regression on the ball's x alone.
model: ball-x
loss: {ridge: 1}
