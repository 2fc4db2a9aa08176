package sqlitestore

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/shortkit/shortkit/store"
)

const (
	selectSQL = `SELECT version, doc, list, owner, time, seq, due, key FROM records `
	getSQL    = `SELECT version, doc, list, owner, time, seq, due FROM records WHERE key = ?1`
	pageSQL   = ` AND list != '' AND (time, seq) < (?2, ?3) ORDER BY time DESC, seq DESC LIMIT ?4`
	listSQL   = selectSQL + `WHERE list = ?1` + pageSQL
	ownedSQL  = selectSQL + `WHERE list = ?1 AND owner = ?5 AND owner != ''` + pageSQL
	dueSQL    = selectSQL + `WHERE due != 0 AND due <= ?1 ORDER BY due LIMIT ?2`

	// newestSQL reads back inserts, since each row's ID is one more than the highest.
	newestSQL = `SELECT key FROM records ORDER BY rowid DESC LIMIT ?1`

	replaceSQL = `UPDATE OR FAIL records SET version = ?3, doc = ?4, list = ?5, owner = ?6, time = ?7, seq = ?8, due = ?9
		WHERE key = ?1 AND version = ?2`
	// rewriteSQL spares the indexes when only the document changes.
	rewriteSQL = `UPDATE OR FAIL records SET version = ?3, doc = ?4 WHERE key = ?1 AND version = ?2`
	deleteSQL  = `DELETE FROM records WHERE key = ?1 AND version = ?2`
)

// maxRows are inserted by one statement, which opens and descends each index once.
const maxRows = 16

// insertSQL[n] inserts n rows.
var insertSQL = func() (statements [maxRows + 1]string) {
	const start, row = `INSERT OR IGNORE INTO records (key, version, doc, list, owner, time, seq, due) VALUES `, `(?, ?, ?, ?, ?, ?, ?, ?)`
	for n := 1; n <= maxRows; n++ {
		statements[n] = start + row + strings.Repeat(", "+row, n-1)
	}
	return statements
}()

// conn is one connection and its prepared statements.
type conn struct {
	db       *sqlite3.Conn
	prepared map[string]*sqlite3.Stmt
}

func (c *conn) prepare(sql string) (stmt *sqlite3.Stmt, err error) {
	if stmt = c.prepared[sql]; stmt == nil {
		if stmt, _, err = c.db.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT); err == nil {
			c.prepared[sql] = stmt
		}
	}
	return stmt, err
}

func (c *conn) exec(sql string) error {
	stmt, err := c.prepare(sql)
	if err != nil {
		return err
	}
	return stmt.Exec()
}

func (c *conn) transact(begin string, work func() error) error {
	err := c.exec(begin)
	if err == nil {
		err = work()
	}
	// The transaction must end even if the caller has left.
	defer c.db.SetInterrupt(c.db.SetInterrupt(context.Background()))
	if err == nil {
		err = c.commit()
	}
	if err != nil && !c.db.GetAutocommit() {
		err = errors.Join(err, c.exec("ROLLBACK"))
	}
	return err
}

func (c *conn) commit() error {
	file, _ := c.db.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER) // holding writes only saves time
	if log, ok := file.(*logFile); ok {
		return log.during(func() error { return c.exec("COMMIT") })
	}
	return c.exec("COMMIT")
}

func (c *conn) close() (err error) {
	c.db.SetInterrupt(context.Background())
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.db.Close())
}

// get returns the zero Record if the key is not there.
func (c *conn) get(key string) (r store.Record, err error) {
	stmt, err := c.prepare(getSQL)
	if err != nil {
		return r, err
	}
	if err := stmt.BindText(1, key); err != nil {
		return r, err
	}
	if stmt.Step() {
		r = scan(stmt, key)
	}
	return r, errors.Join(stmt.Err(), reset(stmt))
}

func (c *conn) list(q store.Query) ([]store.Record, error) {
	sql := listSQL
	if q.Owner != "" {
		sql = ownedSQL
	}
	stmt, err := c.prepare(sql)
	if err != nil {
		return nil, err
	}
	if q.Before.IsZero() {
		q.Before.Time = math.MaxInt64
	}
	err = errors.Join(stmt.BindText(1, q.List), stmt.BindInt64(2, q.Before.Time),
		stmt.BindInt64(3, q.Before.Seq), stmt.BindInt(4, q.Limit))
	if q.Owner != "" {
		err = errors.Join(err, stmt.BindText(5, q.Owner))
	}
	if err != nil {
		return nil, err
	}
	return scanAll(stmt)
}

func (c *conn) due(now time.Time, limit int) ([]store.Record, error) {
	stmt, err := c.prepare(dueSQL)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(stmt.BindInt64(1, now.UnixMilli()), stmt.BindInt(2, limit)); err != nil {
		return nil, err
	}
	return scanAll(stmt)
}

// writeAll sets the outcome of each write whose condition does not hold.
func (c *conn) writeAll(writes []store.Write, outcomes []error) (err error) {
	for len(writes) > 0 && err == nil {
		n := 0
		for n < min(len(writes), maxRows) && writes[n].Op == store.OpInsert {
			n++
		}
		if n > 0 {
			err = c.insert(writes[:n], outcomes)
		} else {
			n = 1
			err = c.change(&writes[0], &outcomes[0])
		}
		writes, outcomes = writes[n:], outcomes[n:]
	}
	return err
}

func (c *conn) insert(writes []store.Write, outcomes []error) error {
	stmt, err := c.prepare(insertSQL[len(writes)])
	if err != nil {
		return err
	}
	const columns = 8
	for i := range writes {
		r, first := &writes[i].Record, 1+i*columns
		if err := cmp.Or(stmt.BindText(first, r.Key), bindContent(stmt, first+1, r), bindFiling(stmt, first+3, r)); err != nil {
			return err
		}
	}
	if err := stmt.Exec(); err != nil || c.db.Changes() == int64(len(writes)) {
		return err
	}
	inserted, err := c.newestKeys(c.db.Changes())
	for i := range writes {
		if !slices.Contains(inserted, writes[i].Record.Key) {
			outcomes[i] = store.ErrConflict
		}
	}
	return err
}

func (c *conn) newestKeys(n int64) (keys []string, err error) {
	stmt, err := c.prepare(newestSQL)
	if err != nil {
		return nil, err
	}
	if err := stmt.BindInt64(1, n); err != nil {
		return nil, err
	}
	for stmt.Step() {
		keys = append(keys, stmt.ColumnText(0))
	}
	return keys, errors.Join(stmt.Err(), reset(stmt))
}

// change replaces or deletes a record.
func (c *conn) change(w *store.Write, outcome *error) error {
	r, old, sql := &w.Record, &w.Old, replaceSQL
	switch {
	case w.Op == store.OpDelete:
		sql = deleteSQL
	case r.List == old.List && r.Owner == old.Owner && r.Position == old.Position && r.Due.Equal(old.Due):
		sql = rewriteSQL
	}
	stmt, err := c.prepare(sql)
	if err != nil {
		return err
	}
	err = cmp.Or(stmt.BindText(1, r.Key), stmt.BindInt64(2, old.Version))
	if sql != deleteSQL {
		err = cmp.Or(err, bindContent(stmt, 3, r))
	}
	if sql == replaceSQL {
		err = cmp.Or(err, bindFiling(stmt, 5, r))
	}
	if err != nil {
		return err
	}
	if err = stmt.Exec(); c.db.Changes() == 0 {
		*outcome = store.ErrConflict
	}
	return err
}

// bindContent binds a version and a document, from the parameter numbered first.
func bindContent(stmt *sqlite3.Stmt, first int, r *store.Record) error {
	return cmp.Or(stmt.BindInt64(first, r.Version), stmt.BindBlob(first+1, r.Doc))
}

// bindFiling binds the five columns that the indexes have.
func bindFiling(stmt *sqlite3.Stmt, first int, r *store.Record) error {
	return cmp.Or(
		stmt.BindText(first, r.List), stmt.BindText(first+1, r.Owner),
		stmt.BindInt64(first+2, r.Position.Time), stmt.BindInt64(first+3, r.Position.Seq),
		stmt.BindInt64(first+4, store.Millis(r.Due)),
	)
}

func scan(row *sqlite3.Stmt, key string) store.Record {
	return store.Record{
		Key: key, Version: row.ColumnInt64(0), Doc: row.ColumnBlob(1, nil),
		List: row.ColumnText(2), Owner: row.ColumnText(3),
		Position: store.Position{Time: row.ColumnInt64(4), Seq: row.ColumnInt64(5)},
		Due:      store.FromMillis(row.ColumnInt64(6)),
	}
}

func scanAll(stmt *sqlite3.Stmt) (page []store.Record, err error) {
	for stmt.Step() {
		page = append(page, scan(stmt, stmt.ColumnText(7)))
	}
	return page, errors.Join(stmt.Err(), reset(stmt))
}

// reset ends the statement's read. SQLite repeats a failed step's error here,
// which would only name it twice.
func reset(stmt *sqlite3.Stmt) error {
	failed := stmt.Err() != nil
	err := stmt.Reset()
	if failed {
		err = nil
	}
	return err
}
