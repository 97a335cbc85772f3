-- Every name here but PLAIN and GREETS is a reserved word from Firebird 4.0.
set sql dialect 1;
create table window (id int primary key, sold date, price numeric(15, 2));
create table plain (id int primary key, local varchar(10));
create index unbounded on plain (local);
create generator lateral;
commit;
set term ^;
execute block as declare i int = 0; begin
  while (i < 500) do begin
    insert into window values (:i, '2020-01-01', 1.5);
    insert into plain values (:i, 'here');
    i = i + 1;
  end
end^
create trigger greets on connect as begin end^
create trigger resetting for plain before insert or update as begin new.id = new.id + 1000; end^
create procedure varbinary returns (n int) as begin n = 1; suspend; end^
commit^
