const STATE = "content, gloss, category, status, strength, unconfirmed, entry_id, anchor_id";

/** A rule keeps the user's sentence as its content, and a model's wording beside it. Older rules stay as they are. */
export const GLOSSES = `
ALTER TABLE memories ADD COLUMN gloss TEXT;
ALTER TABLE memory_changes ADD COLUMN gloss TEXT;

DROP TRIGGER memory_changed;
CREATE TRIGGER memory_changed AFTER INSERT ON memory_changes BEGIN
  UPDATE memories SET (${STATE}, updated_at) = (SELECT ${STATE}, at FROM memory_changes WHERE id = new.id)
  WHERE id = new.memory_id;
END;

DROP TRIGGER memory_withdrawn;
CREATE TRIGGER memory_withdrawn AFTER UPDATE OF withdrawn ON memory_changes WHEN old.withdrawn != new.withdrawn BEGIN
  INSERT INTO memory_changes (project_id, memory_id, batch, action, actor, at, ${STATE})
  SELECT project_id, memory_id, (SELECT max(id) + 1 FROM memory_changes), iif(new.withdrawn, 'withdraw', 'return'),
    'history', strftime('%s') * 1000, content, gloss, category, iif(withdrawn, 'withdrawn', status),
    strength, unconfirmed, entry_id, anchor_id
  FROM memory_changes WHERE memory_id = new.memory_id AND actor != 'history' ORDER BY withdrawn, id DESC LIMIT 1;
END;
`;
