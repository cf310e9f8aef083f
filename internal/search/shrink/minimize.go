package shrink

import (
	"context"
	"slices"
)

// minimize returns as many of the items as can be removed together. keeps says, for each set that it
// is given, whether the bug is still there without that set. It is given at most width sets at a time.
// improved gets each set that is larger than the last.
func minimize(
	ctx context.Context, items []int, width int, keeps func(sets [][]int) []bool, improved func(removed []int),
) {
	var removed []int
	left := slices.Clone(items)
	take := func(chunk []int) {
		removed = slices.Concat(removed, chunk)
		left = slices.DeleteFunc(left, func(item int) bool { return slices.Contains(chunk, item) })
		improved(removed)
	}
	for size := len(left); len(left) > 0 && ctx.Err() == nil; {
		size = (min(size, len(left)) + width - 1) / width
		chunks := slices.Collect(slices.Chunk(slices.Clone(left), size))
		for len(chunks) > 0 && ctx.Err() == nil {
			batch := chunks[:min(width, len(chunks))]
			var sets, good [][]int
			for _, chunk := range batch {
				sets = append(sets, slices.Concat(removed, chunk))
			}
			for i, kept := range keeps(sets) {
				if kept {
					good = append(good, batch[i])
				}
			}
			chunks = chunks[len(batch):]
			// What can go alone can mostly go together.
			if all := slices.Concat(good...); len(good) > 1 && keeps([][]int{slices.Concat(removed, all)})[0] {
				take(all)
			} else if len(good) > 0 {
				take(good[0])
				chunks = slices.Concat(good[1:], chunks)
			}
		}
		if size == 1 {
			return
		}
	}
}
