# Li and Link's three intentions and six phases. The meanings and the defending side's names are this project's words.
phases:
  - name: Build Up
    meaning: Moving the ball about in midfield, looking for a way forward. At the back, that is Maintenance.
    defending: Mid block
    intention: Invade Opponent Space
    min_seconds: 1.0
    rank: 1
  - name: Progression
    meaning: Taking the ball up the pitch against a defence that is in shape.
    defending: Dropping back
    intention: Invade Opponent Space
    min_seconds: 1.0
    rank: 2
    never_after: [Counter Attack]
  - name: Counter Attack
    meaning: Attacking at once after winning the ball, before the opponents are back in shape.
    defending: Defending a counter
    intention: Invade Opponent Space
    min_seconds: 2.0
    rank: 2
    never_after: [Progression]
  - name: Maintenance
    meaning: Keeping the ball at the back. Many coaches call this the build-up.
    defending: High block
    intention: Keep Possession
    min_seconds: 2.0
    rank: 0
  - name: Sustained Threat
    meaning: Keeping the ball near the opponents' goal, looking for a chance.
    defending: Low block
    intention: Scoring
    min_seconds: 1.0
    rank: 3
  - name: Finishing
    meaning: The last moments before a shot.
    defending: Defending the goal
    intention: Scoring
    min_seconds: 0.4
    rank: 4
