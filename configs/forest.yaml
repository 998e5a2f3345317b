# The paper's random forest on single steps, with its filter and fixer.
model: forest
