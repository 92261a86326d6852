"""Choose a block's levels, and where they end, by a Viterbi search over the quantiser's states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.costs import BIT_COST, FLAG_COST
from eigcodec.coding.blocks.layout import CELLS, MAX_LEVEL, NEXT_STATE, STATES
from eigcodec.coding.blocks.syntax import half_steps, level_context, next_activity, token_of
from eigcodec.coding.jit import routine
from eigcodec.coding.simd import (
    LANES,
    store,
)

TRELLIS = np.dtype(
    [
        ("cost", np.float32, (CELLS + 1, STATES)),
        ("activity", np.int32, (CELLS + 1, STATES)),
        ("magnitude", np.int16, (CELLS + 1, STATES)),
        ("previous", np.int16, (CELLS + 1, STATES)),
        ("tail_error", np.float32, CELLS + 1),
        ("tail_floor", np.float32, CELLS + 1),
    ],
    align=True,
)

_UNREACHED = 1e30
# Past the last coefficient of this size, in steps, a level does not pay.
_WORTHWHILE = 0.48
# Coding a coefficient hardly ever costs less than this, unless dropping it does.
_CHEAPEST = 4 * BIT_COST


@routine
def choose_levels(
    entropy: Any, token_costs: NDArray[np.float32], block: Any, trellis: Any
) -> tuple[float, float]:
    """Set the block's levels and count from its coefficients. Return the cost, and the bits' part of it."""
    coefficients, horizon = block.coefficients, 0
    tail_error, tail_floor = 0.0, 0.0
    trellis.tail_error[CELLS] = 0
    for index in range(CELLS - 1, -1, -1):
        square = coefficients[index] * coefficients[index]
        tail_error += square
        tail_floor += min(square, _CHEAPEST)
        trellis.tail_error[index], trellis.tail_floor[index] = tail_error, tail_floor
        horizon = max(horizon, (index + 1) * (square > _WORTHWHILE * _WORTHWHILE))

    best = tail_error + FLAG_COST[block.empty_odds, 1]
    count, last_state, last_magnitude = 0, 0, 0
    for state in range(STATES):
        trellis.cost[0, state] = _UNREACHED
    trellis.cost[0, 0], trellis.activity[0, 0] = FLAG_COST[block.empty_odds, 0], 0
    for index in range(horizon):
        after, size = index + 1, abs(coefficients[index])
        ceiling, alive = best - trellis.tail_floor[index], False
        for state in range(STATES):
            trellis.cost[after, state] = _UNREACHED
        for state in range(STATES):
            so_far, activity = trellis.cost[index, state], trellis.activity[index, state]
            if so_far >= ceiling:
                continue
            alive = True
            distribution = entropy.distribution[level_context(block, index, state, activity)]
            below = int(min(size + 0.5 * (state & 1), MAX_LEVEL - 1))
            for magnitude in (below, below + 1):
                error = size - 0.5 * half_steps(magnitude, state)
                cost, token = so_far + error * error, token_of(magnitude, False)
                if magnitude:
                    last_token = np.uint64(token + (after < CELLS))
                    ended = cost + token_costs[distribution, last_token] + trellis.tail_error[after]
                    if ended < best:
                        best, count, last_state, last_magnitude = ended, after, state, magnitude
                cost += token_costs[distribution, np.uint64(token)]
                new_activity = next_activity(activity, magnitude)
                target = np.uint64(NEXT_STATE[state, magnitude & 1])
                if cost < trellis.cost[after, target]:
                    trellis.cost[after, target], trellis.activity[after, target] = cost, new_activity
                    trellis.magnitude[after, target], trellis.previous[after, target] = magnitude, state
        if not alive:
            break

    block.count = count
    for lane in range(0, CELLS, LANES):
        store(block.amplitudes, lane, 0)
    state, magnitude, squared_error = last_state, last_magnitude, trellis.tail_error[count]
    for index in range(count - 1, -1, -1):
        amplitude = half_steps(magnitude, state)
        block.amplitudes[index] = -amplitude if coefficients[index] < 0 else amplitude
        error = abs(coefficients[index]) - 0.5 * amplitude
        squared_error += error * error
        magnitude, state = trellis.magnitude[index, state], trellis.previous[index, state]
    return best, best - squared_error
