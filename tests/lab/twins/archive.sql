-- Blobs of very different sizes, in a tree.
create table folder (id bigint primary key, parent bigint references folder, title varchar(60));
create table document (id int primary key, folder bigint not null references folder, note blob sub_type text, scan blob);
commit;
set term ^;
execute block as declare i int = 0; begin
  while (i < 4000) do begin
    insert into folder values (5000000000 + :i, iif(:i < 10, null, 5000000000 + :i / 10), 'Folder ' || :i);
    i = i + 1;
  end
  i = 0;
  while (i < 2000) do begin
    insert into document values (:i, 5000000000 + mod(:i * 17, 900), rpad('', 50 + mod(:i * 7, 600), 'some words '),
      iif(mod(:i, 10) = 0, rpad(cast('' as blob), 9000 + mod(:i * 331, 60000), rpad('', 4000, 'abc')), null));
    i = i + 1;
  end
end^
set term ;^
commit;
