# SoccerAI's node mode: a GConvGRU over the players, whose state re-enters the backbone.
extends: soccerai-gine
temporal: {neck: gconv_gru}
