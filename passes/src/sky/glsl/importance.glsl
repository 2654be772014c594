// The table for drawing directions by brightness, over the texels of a cube whose faces are stacked into one column.

const uint IMPORTANCE_SIZE = 128u, IMPORTANCE_ROWS = 6u * IMPORTANCE_SIZE;

// The table holds running sums of brightness times solid angle: one along each row, then one over the rows' totals.
const uint IMPORTANCE_TOTALS = IMPORTANCE_ROWS * IMPORTANCE_SIZE;
