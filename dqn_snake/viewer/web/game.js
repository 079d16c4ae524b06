// A game as page.py packed it. Python has applied the rules: this only looks positions up.

const DX = [0, 0, -1, 1]; // by heading
const DY = [-1, 1, 0, 0];
export const step = (heading) => [DX[heading], DY[heading]];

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
    // The first snake from its tail, then each cell that the head entered, as y * width + x.
    // The snake is always the latest stretch of this trail.
    let cell = 0;
    this.trail = Int32Array.from(this.strides, (stride) => {
      cell += stride;
      return cell;
    });
    this.steps = this.trail.length - this.firstLength; // a crash is a move, but no step
  }

  point(cell) {
    const [width] = this.board;
    return [cell % width, Math.floor(cell / width)];
  }

  position(move) {
    const eaten = this.meals.findLastIndex((meal) => meal <= move) + 1;
    const steps = Math.min(move, this.steps);
    const cells = this.trail.slice(steps - eaten, steps + this.firstLength).reverse();
    const snake = Array.from(cells, (cell) => this.point(cell));
    return {
      snake,
      // Whether each cell of the snake was entered against the lanes.
      offLane: snake.map((_, behind) => this.onLane[steps - 1 - behind] === 0),
      facing: step(this.headings[move]),
      foods: this.foods.filter(([, , from, until]) => from <= move && move < until),
      hazards: this.hazardsAfter(move),
      score: this.firstScore + eaten,
      filled: this.filled[eaten],
      dead: this.died && move === this.moves,
    };
  }

  hazardsAfter(move) {
    const lying = new Map();
    for (const [, x, y, laid] of this.hazards.filter(([after]) => after <= move)) {
      lying.set(y * this.board[0] + x, laid);
    }
    return [...lying].filter(([, laid]) => laid).map(([cell]) => this.point(cell));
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
