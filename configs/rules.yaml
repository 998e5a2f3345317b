# The paper's rule baseline, with its filter and fixer. It needs the paper's six phases, and no training.
model: rules
paper: {events: false}
