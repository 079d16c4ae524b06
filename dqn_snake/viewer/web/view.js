// Writes a game and a position into the page. Whatever came from Python goes in as text.

import { drawBoard } from "./board.js";

export const byId = (id) => document.getElementById(id);
export const count = new Intl.NumberFormat("en");

export function showGame(game) {
  byId("move").max = game.moves;
  byId("full-score").textContent = `of ${count.format(game.fullScore)}`;
  byId("size").textContent = `of ${count.format(game.openCells)} cells`;
  byId("all-moves").textContent = `of ${count.format(game.moves)}`;
  byId("on-lanes").textContent = game.laneShare;
  document.body.className = `with-${game.laneName}`;
  byId("ending").classList.toggle("won", game.won);
  const actions = game.hundredths ? game.actions(0) : [];
  byId("actions").replaceChildren(...actions.map(() => byId("action").content.cloneNode(true)));
  byId("actions").dataset.rows = actions.length;
  byId("values").hidden = !game.hundredths;
}

export function showMove(game, move, colours, withLanes) {
  const position = game.position(move);
  drawBoard(byId("board"), game, position, colours, withLanes);
  byId("move").value = move;
  byId("score").textContent = count.format(position.score);
  byId("filled").textContent = position.filled;
  byId("moves").textContent = count.format(move);
  byId("ending").textContent = move === game.moves ? game.cause : "";
  if (game.hundredths) {
    game.actions(move).forEach((action, index) => {
      showAction(byId("actions").children[index], action, game.span);
    });
  }
}

// A bar from the zero line, on one scale for the whole game.
function showAction(row, { name, value, chosen }, [low, high]) {
  const [zero, end] = [0, value ?? 0].map((each) => (100 * (each - low)) / (high - low));
  row.classList.toggle("chosen", chosen);
  row.style.setProperty("--zero", `${zero}%`);
  row.querySelector(".name").textContent = name;
  row.querySelector(".value").textContent = value?.toFixed(2) ?? "–";
  row.querySelector(".verdict").textContent = chosen ? "chosen" : "";
  Object.assign(row.querySelector(".bar").style, {
    marginLeft: `${Math.min(zero, end)}%`,
    width: `${Math.abs(end - zero)}%`,
  });
}
