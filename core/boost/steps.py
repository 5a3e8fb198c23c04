"""The one kernel in which a crew grows a tree: the leader posts each step, and every member takes on its tasks."""

from core.boost.crew import DISMISSED, LEADER, Board, await_notice, await_tasks, claim, post, read, report_done
from core.boost.gradients import Objective
from core.boost.histograms import collect, fill
from core.boost.layout import Layout
from core.boost.plan import ADD_VALUES, DIFFERENTIATE, FILL, FINISHED, GATHER, PARTITION, SEARCH, SUM_LEAVES, next_step
from core.boost.rows import add_values, find_gradients, gather_root, partition, span_of, sum_leaves
from core.boost.splits import mark_sides, rank_categories, scoring_of, search_cuts
from core.boost.state import NONE, Settings, State
from core.intrinsics import signed
from core.jit import inlined, kernel


@kernel
def work(
    layout: Layout, objective: Objective, settings: Settings, state: State, board: Board, member: int, step: int
) -> None:
    """The leader runs `step` and all that follow from it. A helper stays until it is dismissed.

    All of it is one function, since Numba compiles a subroutine again for each level of calls above it.
    """
    rows, histograms, tree, search = state
    plan, n_shards, n_searches = tree.plan[0], len(rows.spans), len(search.splits)
    notice = 0
    while True:
        if member == LEADER:
            notice = post(board, step, n_searches if step == SEARCH else n_shards)
        else:
            notice = await_notice(board, notice)
        step, n_tasks = read(notice)
        if step == DISMISSED:
            return
        for turn in range(n_tasks):
            task = (member + turn) % n_tasks  # Its own first, whose rows are in its cache.
            if not claim(board, notice, task):
                continue
            if step == DIFFERENTIATE:
                find_gradients(objective, rows, plan.output, task)
            elif step == GATHER:
                gather_root(objective, settings.packing, rows, plan.key, task)
            elif step == PARTITION:
                partition(layout, rows, tree, task)
            elif step == SUM_LEAVES:
                sum_leaves(objective, rows, tree, task)
            elif step == ADD_VALUES:
                add_values(objective, rows, tree, task)
            # Threads share the filling by rows if there are shards, and else by bundles.
            if n_shards > 1 and GATHER <= step <= FILL and plan.filled != NONE:
                filled = rows.order[span_of(rows, task, plan.filled)]
                fill(layout, filled, rows.words, signed(0), len(layout.bundles), histograms.joint[task])
            if step == SEARCH:
                if n_shards == 1:
                    filled = rows.order[span_of(rows, signed(0), plan.filled)]
                    first, end = search.first_bundle[task], search.first_bundle[task + 1]
                    fill(layout, filled, rows.words, first, end, histograms.joint[0])
                _search(layout, settings, state, task)
            report_done(board)
        if member == LEADER:
            await_tasks(board, n_tasks)
            step = next_step(settings, layout.features, state, step)
            if step == FINISHED:
                return


@inlined
def _search(layout: Layout, settings: Settings, state: State, task: int) -> None:
    rows, histograms, tree, search = state
    plan = tree.plan[0]
    sibling_slot = NONE if plan.sibling == NONE else tree.nodes[plan.sibling].slot
    for which in range(2):
        search.splits[task, which].feature, search.splits[task, which].merit = NONE, 0.0
    for index in range(search.first_bundle[task], search.first_bundle[task + 1]):
        collect(layout, histograms, index, tree.nodes[plan.filled].slot, sibling_slot)
        for which in range(1 if plan.sibling == NONE else 2):
            node, best = tree.nodes[plan.sibling if which else plan.filled], search.splits[task, which]
            if not node.is_open:
                continue
            scoring = scoring_of(settings, rows.totals, node)
            for member in layout.members[layout.bundles[index].first_member : layout.bundles[index].end_member]:
                if not search.is_drawn[which, member]:
                    continue
                feature = layout.features[member]
                start, end = feature.start, feature.start + feature.n_bins
                counted, gradients = histograms.pool[node.slot, 0, start:end], histograms.pool[node.slot, -1, start:end]
                if not feature.is_category:
                    search_cuts(scoring, counted, gradients, member, feature.direction, 0.0, best)
                    continue
                ranks, sides = search.ranks[task], search.sides[task, which]
                length = rank_categories(scoring, counted, gradients, search.rank_keys[task], ranks)
                luck = scoring.luck * max(length - 3, 0)  # Two categories leave nothing to choose.
                if search_cuts(scoring, ranks[0, :length], ranks[1, :length], member, feature.direction, luck, best):
                    mark_sides(settings.packing.count_mask, counted, ranks[2, :length], best, sides)
