// A game as page.py packed it. Python has applied the rules: this only looks positions up.

const STEPS = { U: [0, -1], D: [0, 1], L: [-1, 0], R: [1, 0] };

export async function unpack(packed) {
  const letters = atob(packed);
  const bytes = new Uint8Array(letters.length).map((_, index) => letters.charCodeAt(index));
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Game(await new Response(json).json());
}

class Game {
  constructor(facts) {
    Object.assign(this, facts);
    this.moves = this.headings.length - 1; // the first heading is the one before any move
    // Every cell that the head has been on. The snake is always the latest stretch of it.
    const [width] = this.board;
    this.trail = new Int32Array(this.snake.length + this.steps);
    this.trail.set(this.snake.map(([x, y]) => y * width + x).reverse());
    for (let move = 1, cell = this.snake.length; move <= this.steps; move++, cell++) {
      const step = STEPS[this.headings[move]];
      this.trail[cell] = this.trail[cell - 1] + step[1] * width + step[0];
    }
  }

  position(move) {
    const eaten = this.meals.findLastIndex((meal) => meal <= move) + 1;
    const end = this.snake.length + Math.min(move, this.steps);
    const cells = this.trail.slice(end - this.snake.length - eaten, end).reverse();
    const [width] = this.board;
    return {
      snake: Array.from(cells, (cell) => [cell % width, Math.floor(cell / width)]),
      facing: STEPS[this.headings[move]],
      food: this.foods[eaten],
      score: this.firstScore + eaten,
      crashed: move > this.steps,
    };
  }

  // The name and Q-value of each action before this move. Once the game is over there are none.
  actions(move) {
    return this.actionNames[this.headings[move]].map((name, action, all) => ({
      name,
      value: move < this.moves ? this.hundredths[move * all.length + action] / 100 : null,
      chosen: this.choices[move] === action,
    }));
  }
}
