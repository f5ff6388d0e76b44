// npm ci --prefix examples/adapters
// maycrawl conform -- node examples/adapters/robots_parser_oracle.mjs
import robotsParser from "robots-parser";

function writeReply(line) {
  if (!line.trim()) return;
  const { id, robots, robots_base64, agents, urls } = JSON.parse(line);
  const body = robots ?? Buffer.from(robots_base64, "base64").toString();
  const isAllowed = (url) =>
    robotsParser(new URL("/robots.txt", url).href, body).isAllowed(url, agents[0]);
  console.log(JSON.stringify({ id, allowed: urls.map(isAllowed) }));
}

// Split on LF only: `readline` also splits on U+2028 and U+2029, which are valid in a JSON string.
let partialLine = "";
for await (const chunk of process.stdin.setEncoding("utf8")) {
  const lines = (partialLine + chunk).split("\n");
  partialLine = lines.pop();
  lines.forEach(writeReply);
}
writeReply(partialLine);
