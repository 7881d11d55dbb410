// What each role may do. The service enforces it; the console only hides what would be refused.

/** Each includes those before it. */
export const ROLES = {
  monitor: "Reads the status and metrics",
  identify: "Also identifies walks",
  enroll: "Also enrols, and reads and renames subjects",
  admin: "Also sees stored walks, deletes, and manages keys",
};

export function may(key, role) {
  const order = Object.keys(ROLES);
  return order.indexOf(key.role) >= order.indexOf(role);
}
