-- Narrow rows of numbers, with compound keys and skew.
create table account (id int primary key, kind smallint not null, opened date, balance numeric(15, 2));
create table entry (
  account int references account, line int, booked timestamp, amount numeric(12, 2), state char(1),
  primary key (account, line));
commit;
set term ^;
execute block as declare i int = 0; begin
  while (i < 3000) do begin
    insert into account values (:i + 1, mod(:i, 7), date '2015-01-01' + mod(:i * 37, 2000), mod(:i * 7919, 900000) / 100.00);
    i = i + 1;
  end
  i = 0;
  while (i < 24000) do begin
    insert into entry values (:i / 8 + 1, mod(:i, 8), dateadd(:i * 613 second to timestamp '2020-01-01'),
      mod(:i * 104729, 500000) / 100.00, iif(mod(:i, 20) = 0, 'O', 'C'));
    i = i + 1;
  end
end^
set term ;^
commit;
create index entry_booked on entry (booked);
create index entry_state on entry (state);
