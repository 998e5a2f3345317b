# SkillCorner's eight in-possession phases, each with its out-of-possession name. The meanings, intentions and ranks are
# this project's own; the durations and transitions are those seen in the five training matches of the A-League benchmark.
phases:
  - name: build_up
    title: Build-up
    meaning: Playing out from the team's own third.
    defending: High block
    intention: Keep Possession
    min_seconds: 2.0
    rank: 0
    never_after: [chaotic, direct, finish, quick_break, set_play, transition]
  - name: create
    title: Create
    meaning: Working the ball through the middle third.
    defending: Medium block
    intention: Invade Opponent Space
    min_seconds: 0.4
    rank: 1
    never_after: [chaotic, quick_break, transition]
  - name: direct
    title: Direct
    meaning: A long ball forward from the team's own half.
    defending: Defending direct play
    intention: Invade Opponent Space
    min_seconds: 2.0
    rank: 1
    never_after: [finish, quick_break, set_play, transition]
  - name: transition
    title: Transition
    meaning: A fast attack after winning the ball in the team's own half.
    defending: Defending a transition
    intention: Invade Opponent Space
    min_seconds: 3.0
    rank: 1
    opens_only: true
  - name: quick_break
    title: Quick break
    meaning: A fast attack after winning the ball in the opponents' half.
    defending: Defending a quick break
    intention: Invade Opponent Space
    min_seconds: 3.0
    rank: 1
    opens_only: true
  - name: finish
    title: Finish
    meaning: Settled play in or near the last third, with the opponents close to their goal.
    defending: Low block
    intention: Scoring
    min_seconds: 1.0
    rank: 2
    never_after: [build_up, chaotic]
  - name: set_play
    title: Set play
    meaning: A corner, a free kick or a long throw, aimed at the box.
    defending: Defending a set play
    intention: Scoring
    min_seconds: 3.0
    rank: 2
    opens_only: true
  - name: chaotic
    title: Chaotic
    meaning: A short, contested spell in which neither team has control.
    defending: Contesting the ball
    intention: Contest Possession
    min_seconds: 2.0
    rank: 0
    never_after: [create, direct, set_play, transition]
